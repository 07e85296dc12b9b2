"""Loopback stand-ins for the services. Each rejects what the real one rejects."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-loopback"
HANG = object()


@dataclass
class Response:
    status: int = 200
    body: object = "ok"
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: object
    body: dict
    status: int = 0


class Server:
    """Answers with the responses in `script` first, then with `always` if it is set, and else as the service does."""

    def __init__(self):
        self.requests, self.script, self.always = [], [], None
        self.pages = {}  # What a GET of each path gives.
        self._closing = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                with suppress(OSError):
                    server._handle(self, Request(self.path, self.headers, body))

            def do_GET(self):
                self.send_response(200 if self.path in server.pages else 404)
                self.end_headers()
                self.wfile.write(json.dumps(server.pages.get(self.path)).encode())

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def _handle(self, handler, request):
        response = self.rejection(request) or (self.script.pop(0) if self.script else self.always)
        response = response or self.answer(request)
        request.status = 0 if response is HANG else response.status
        self.requests.append(request)
        if response is HANG:
            self._closing.wait()
            return
        is_text = isinstance(response.body, str)
        data = (response.body if is_text else json.dumps(response.body)).encode()
        handler.send_response(response.status)
        headers = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": len(data)}
        for name, value in (headers | response.headers).items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(data)

    def rejection(self, request):
        return None

    def answer(self, request):
        return Response()


class Chat(Server):
    """A webhook whose messages have their text in `field`."""

    def __init__(self, field, limit):
        super().__init__()
        self.field, self.limit = field, limit
        self.url = f"{self.address}/hooks/T01/B02/sEcReTpAtH0123456789"

    def rejection(self, request):
        text = request.body.get(self.field, "")
        return None if 0 < len(text.encode("utf-16-le")) // 2 <= self.limit else Response(400, "invalid_payload")

    @property
    def messages(self):
        return [request.body[self.field] for request in self.requests if request.status == 200]


def message(answer, stop_reason="end_turn", input_tokens=1000):
    text = answer if isinstance(answer, str) else json.dumps(answer)
    content = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": text}]
    usage = {"input_tokens": input_tokens, "output_tokens": 100}
    fields = {"type": "message", "role": "assistant", "id": "msg_1", "model": "m", "stop_reason": stop_reason}
    return Response(body=fields | {"content": content, "usage": usage})


def api_error(status, text="error", **headers):
    return Response(status, {"type": "error", "error": {"type": "api_error", "message": text}}, headers)


class Claude(Server):
    """The Messages API. `answers` maps the one field of a request's schema to a function of the prompt."""

    def __init__(self, **answers):
        super().__init__()
        self.answers = answers
        self.env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.address}

    def rejection(self, request):
        body = request.body
        if request.path != "/v1/messages" or not re.fullmatch(r"claude-[a-z]+(-\d+)+", body["model"]):
            return api_error(404, "not found")
        if request.headers["Authorization"] != f"Bearer {KEY}" and request.headers["x-api-key"] != KEY:
            return api_error(401, "invalid key")
        refused = (
            body.keys() - {"model", "max_tokens", "system", "messages", "output_config"}
            or body["messages"][-1]["role"] != "user"
            or (body["model"].startswith("claude-haiku-4") and "effort" in body["output_config"])
            or not is_allowed(body["output_config"]["format"]["schema"])
        )
        return api_error(400, "invalid request") if refused else None

    def answer(self, request):
        name = field_of(request)
        answer = self.answers.get(name, lambda _: [])(request.body["messages"][0]["content"])
        return message({name: answer}) if isinstance(answer, list) else answer

    def prompts(self, name=None):
        return [each.body["messages"][0]["content"] for each in self.requests if name in (None, field_of(each))]


def field_of(request):
    return next(iter(request.body["output_config"]["format"]["schema"]["properties"]))


def is_allowed(schema):
    if schema.keys() - {"type", "properties", "required", "additionalProperties", "items", "enum", "description"}:
        return False
    if schema["type"] == "object":
        return schema.get("additionalProperties") is False and all(map(is_allowed, schema["properties"].values()))
    return schema["type"] != "array" or is_allowed(schema["items"])
