"""Real Redis and PostgreSQL servers, each on a Unix socket of its own."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from tests.support import needs
from tests.support.running import PATIENCE, eventually


@contextmanager
def redis_server(folder):
    path = folder / "redis.sock"
    command = [needs.program("redis-server"), "--port", "0", "--unixsocket", path.name, "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(path.exists)
            yield f"unix://{path}"
        finally:
            process.terminate()


class PostgreSQL:
    def __init__(self, folder):
        debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._programs = Path(debians[-1] if debians else needs.program("initdb")).parent
        self._folder, self._databases = folder, 0
        self._as = (
            {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        )  # It refuses to run as root.
        if self._as:
            shutil.chown(folder, "nobody")
        command = [
            self._programs / "initdb",
            "-D",
            f"{folder}/data",
            "-U",
            "abreast",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*command, "--no-locale"], check=True, capture_output=True, **self._as)

    def start(self):
        command = [
            self._programs / "postgres",
            "-D",
            f"{self._folder}/data",
            "-k",
            self._folder,
            "-h",
            "",
            "-F",
        ]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
        ready = [self._programs / "pg_isready", "-q", "-h", self._folder]
        eventually(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(PATIENCE)

    def new_database(self, encoding="UTF8"):
        self._databases += 1
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(
                f"CREATE DATABASE talks{self._databases} ENCODING {encoding} TEMPLATE template0"
            )
        return self._url(f"talks{self._databases}")

    def _url(self, name):
        return f"postgresql://abreast@/{name}?host={self._folder}"


@contextmanager
def postgresql_server():
    with TemporaryDirectory() as folder:  # pytest's own is closed to other users, and too deep for a socket.
        server = PostgreSQL(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
