"""A TCP relay on loopback that can fail as networks and proxies do."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Pipe)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.port = port
        self.refuses = lambda request: False
        """Is given the first bytes of each new connection."""
        self.connections = set()
        self.websockets = set()
        self.frozen = set()

    def freeze(self):
        """Swallow all that crosses the present WebSockets, and never close them."""
        self.frozen |= self.websockets

    def cut(self):
        for connection in list(self.connections):
            hang_up(connection)


class Pipe(BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        relay.connections.add(client)
        with suppress(OSError):
            request = client.recv(65536)
            if b"websocket" in request:
                relay.websockets.add(client)
            if not relay.refuses(request):
                with socket.create_connection(("127.0.0.1", relay.port)) as service:
                    service.sendall(request)
                    threading.Thread(target=self.copy, args=(service, client), daemon=True).start()
                    self.copy(client, service)
        relay.connections.discard(client)

    def copy(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if self.request not in self.server.frozen:
                    sink.sendall(data)
        hang_up(sink)


def hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def relay_to(port):
    with Relay(port) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
            relay.cut()
