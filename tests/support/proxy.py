"""A loopback proxy that passes everything on, WebSockets too, except the Cookie header."""

import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


@contextmanager
def cookie_stripping_proxy(port):
    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as app, suppress(OSError):
                while data := (source := select.select([self.request, app], [], [])[0][0]).recv(1 << 16):
                    if source is app:
                        self.request.sendall(data)
                    else:
                        app.sendall(re.sub(rb"(?i)\r\ncookie:[^\r]*", b"", data))

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
