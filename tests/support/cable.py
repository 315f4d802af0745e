"""A TCP proxy on loopback that fails as a network does."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Cable:
    """Clients connect to `url`. `upstream` is the server's URL, and may be changed."""

    def __init__(self, upstream):
        self.upstream = upstream
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()
        self._ends, self._muted = set(), set()
        self._plugged = True
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Break every connection. New ones work."""
        with self._lock:
            for end in self._ends:
                _shut(end)

    def unplug(self):
        """Break every connection, and new ones too until `plug`."""
        self._plugged = False
        self.cut()

    def plug(self):
        self._plugged = True

    def mute(self):
        """Open connections swallow what is sent over them, and neither end is told. New ones work."""
        with self._lock:
            self._muted = set(self._ends)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()
        _shut(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._connect, args=(near,), daemon=True).start()

    def _connect(self, near):
        address = ("127.0.0.1", urlsplit(self.upstream).port)
        with near, suppress(OSError), socket.create_connection(address) as far:
            with self._lock:
                if not self._plugged:
                    return
                self._ends |= {near, far}
            back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
            back.start()
            self._carry(near, far)
            back.join()
            with self._lock:
                self._ends -= {near, far}

    def _carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if source not in self._muted:
                    sink.sendall(data)
        if source not in self._muted:
            _shut(sink)


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
