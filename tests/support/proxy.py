"""A TCP proxy on loopback whose connections can be cut, or left hanging."""

import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, url):
        self.upstream = url
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._open, self._muted = [], set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def mute(self):
        """The open connections stay open, and carry nothing more."""
        self._muted.update(self._open)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(("127.0.0.1", int(self.upstream.rpartition(":")[2])))
                except OSError:
                    client.close()
                    continue
                self._open += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._muted:
                    sink.sendall(data)
        with suppress(OSError):
            if source not in self._muted:
                sink.shutdown(socket.SHUT_RDWR)
