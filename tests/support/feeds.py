"""Real senders and servers of live sound, on loopback."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import needs
from tests.support.running import PATIENCE, eventually

HOST = "127.0.0.28"
"""No other test takes a port at this loopback address, so one that is free stays free."""
_RTMP_MODULE = Path("/usr/lib/nginx/modules/ngx_rtmp_module.so")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def accepts(port):
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


@contextmanager
def running(program, *arguments):
    with subprocess.Popen(
        [needs.program(program), *map(str, arguments)], stdin=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()
            process.wait(PATIENCE)


def ffmpeg(arguments):
    return running("ffmpeg", "-loglevel", "error", *arguments.split())


@contextmanager
def nginx_rtmp(folder, port):
    """It takes streams at rtmp://HOST:PORT/live/KEY."""
    if not _RTMP_MODULE.exists():
        needs.unavailable("nginx's RTMP module is not installed")
    (folder / "nginx.conf").write_text(f"""
        load_module {_RTMP_MODULE};
        daemon off; master_process off; pid {folder}/nginx.pid;
        events {{}}
        rtmp {{ access_log off; server {{ listen {HOST}:{port}; application live {{ live on; }} }} }}
    """)
    with running("nginx", "-e", folder / "nginx.log", "-c", folder / "nginx.conf") as process:
        eventually(lambda: accepts(port) or process.poll() is not None)
        assert process.poll() is None, (folder / "nginx.log").read_text()
        yield


@contextmanager
def icecast(folder, port):
    """Its source's password is `pw`."""
    (folder / "icecast.xml").write_text(f"""<icecast>
        <hostname>{HOST}</hostname> <location>here</location> <admin>nobody@localhost</admin>
        <authentication><source-password>pw</source-password></authentication>
        <listen-socket><port>{port}</port><bind-address>{HOST}</bind-address></listen-socket>
        <paths><logdir>/</logdir><webroot>/nonexistent</webroot><adminroot>/nonexistent</adminroot></paths>
        <logging><errorlog>-</errorlog><accesslog>-</accesslog><loglevel>1</loglevel></logging>
        <security><changeowner><user>nobody</user><group>nogroup</group></changeowner></security>
    </icecast>""")
    with running("icecast2", "-c", folder / "icecast.xml") as process:
        eventually(lambda: accepts(port) or process.poll() is not None)
        assert process.poll() is None
        yield


def connect(port):
    """To a feed that listens, once it does."""

    def attempt():
        with suppress(OSError):
            return socket.create_connection((HOST, port))

    return eventually(attempt)
