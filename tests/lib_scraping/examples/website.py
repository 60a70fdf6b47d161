"""A site on loopback."""

import mimetypes
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Website:
    """`pages` gives each path its text, a status, or a status and a `Location`."""

    def __init__(self, pages):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.path)
                page = pages.get(self.path, (404,))
                status, *location = (200,) if isinstance(page, str) else page
                self.send_response(status)
                self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/html")
                for url in location:
                    self.send_header("Location", url)
                self.end_headers()
                self.wfile.write(page.encode() if status == 200 else b"")

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
