"""A page and its JSON routes as WSGI applications, and a loopback server for them."""

import socket
import sys
import threading
import uuid
from collections.abc import Callable, Mapping
from typing import Self
from wsgiref.types import WSGIApplication

import msgspec
from werkzeug.exceptions import Forbidden, HTTPException, MethodNotAllowed, NotFound
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from everycall.analyzer.web.pages import Page
from everycall.lib_scraping.errors import InputError

Handler = Callable[[Request], object]
Routes = Mapping[str, WSGIApplication]

_ADDRESS = "127.0.0.1"
_LOCAL_NAMES = (_ADDRESS, "localhost", "[::1]")
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "frame-ancestors 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def routes(page: Page | None, handlers: Mapping[str, Handler]) -> dict[str, WSGIApplication]:
    """An application for each exact path: the page, if any, with its files, and the handlers.

    A handler returns a `Response`, or anything that msgspec encodes as JSON. An `InputError` or a
    werkzeug `HTTPException` from it becomes `{"error": message}`, with 400 or its own status.
    """
    files: dict[str, Handler] = {}
    if page:
        files = {f"/static/{name}": _file(name, data) for name, data in page.assets().items()}
        files["/"] = files["/index.html"] = _file("index.html", page.html().encode())
    # By this a page knows a restarted server, whose counts of changes have begun again.
    headers = _HEADERS | {"Everycall-Instance": uuid.uuid4().hex}
    return {path: _application(answer, headers) for path, answer in {**files, **handlers}.items()}


class Server:
    """Serves routes on loopback from a thread, for the length of a `with` block.

    Port 0 takes any free one. A port that cannot be had is an `InputError`.
    """

    def __init__(self, routes: Routes, port: int = 0) -> None:
        refuse = _application(_refuse, _HEADERS)

        @Request.application
        def dispatch(request: Request) -> WSGIApplication:
            return routes.get(request.path, refuse) if _is_local(request) else refuse

        # werkzeug would exit the process if it failed to bind the port itself.
        try:
            listener = socket.create_server((_ADDRESS, port))
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. "
                "Choose another port, or 0 for any free one."
            ) from None
        with listener:
            port = listener.getsockname()[1]
            self._server = make_server(
                _ADDRESS, port, dispatch, True, request_handler=_Quiet, fd=listener.fileno()
            )
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True)
        self.url = f"http://{_ADDRESS}:{port}/"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._thread.join()


def serve(routes: Routes, port: int = 0) -> None:
    """Say on stderr where the routes are served, and serve them until Ctrl-C."""
    with Server(routes, port) as server:
        try:
            print(f"Serving at {server.url} (Ctrl-C stops it)", file=sys.stderr, flush=True)
            threading.Event().wait()
        except KeyboardInterrupt:
            return


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Pages poll, and a line for each request would bury the warnings."""


def _is_local(request: Request) -> bool:
    # Another site can point its own name at 127.0.0.1. Any port is fine, as tunnels change it.
    host = request.headers.get("Host", "").lower()
    name, _, port = host.rpartition(":")
    return (name if port.isdigit() else host) in _LOCAL_NAMES


def _refuse(request: Request) -> object:
    if _is_local(request):
        raise NotFound(f"There is nothing at {request.path}.")
    raise Forbidden(f"This server answers only as localhost or {_ADDRESS}.")


def _file(name: str, content: bytes) -> Handler:
    return lambda _: Response(content, mimetype=_MEDIA_TYPES[name.rpartition(".")[2]])


def _application(handler: Handler, headers: Mapping[str, str]) -> WSGIApplication:
    @Request.application
    def application(request: Request) -> Response:
        try:
            if request.method not in ("GET", "HEAD"):
                raise MethodNotAllowed
            result = handler(request)
            response = result if isinstance(result, Response) else _json(result, 200)
        except InputError as error:
            response = _json({"error": str(error)}, 400)
        except HTTPException as error:
            response = _json({"error": error.description}, error.code)
        response.headers.update(headers)
        return response

    return application


def _json(document: object, status: int | None) -> Response:
    return Response(msgspec.json.encode(document), status, mimetype="application/json")
