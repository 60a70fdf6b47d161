"""An OpenAI-compatible server on loopback that says what a test tells it to.

with ScriptedServer(by_name({"kit.unlock": ["```python\\nkit.unlock('ajar')\\n```"]})) as server:
    everycall("scrape", "kit", "--llm-url", server.url, "--llm-model", "scripted")
assert server.requests[0].name == "kit.unlock"
"""

import contextlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_A_REPLY = 150


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompts(self):
        return [each["content"] for each in self.body["messages"] if each["role"] == "user"]

    @property
    def name(self):
        """The callable that it is about."""
        return re.search(r"`([\w.]+)`", self.prompts[0])[1]


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    """Bytes, or anything that can be sent as JSON."""
    headers: dict = field(default_factory=dict)
    stall: float = 0
    """Seconds of silence before the reply."""
    trickle: float = 0
    """Seconds between the bytes of its body."""


def completion(content, finish_reason="stop", **more):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return Reply(body={"choices": [choice], "usage": {"total_tokens": TOKENS_A_REPLY}}, **more)


def error(status, message, code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(status, {"error": {"message": message, "code": code}}, headers)


def in_turn(*replies):
    """A script that gives these replies one after another, and then repeats the last."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def by_name(replies, otherwise="I do not know."):
    """A script that has a list of replies for each callable."""
    scripts = {name: in_turn(*each) for name, each in replies.items()}
    return lambda request: scripts.get(request.name, lambda _: otherwise)(request)


class ScriptedServer:
    """`script` takes a `Request`, and returns an answer's text or a whole `Reply`."""

    def __init__(self, script):
        self.script, self.requests = script, []
        self._closing = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with contextlib.suppress(ConnectionError):
                    server._serve(self)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def about(self, name):
        return [request for request in self.requests if request.name == name]

    def _serve(self, handler):
        body = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        request = Request(handler.path, dict(handler.headers), body, time.monotonic())
        self.requests.append(request)
        reply = self.script(request)
        reply = completion(reply) if isinstance(reply, str) else reply
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self._closing.wait(reply.stall)
        handler.send_response(reply.status)
        for name, value in {"Content-Length": str(len(data)), **reply.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        for part in [bytes([byte]) for byte in data] if reply.trickle else [data]:
            handler.wfile.write(part)
            self._closing.wait(reply.trickle)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
