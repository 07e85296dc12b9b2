import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests import logs
from tests.install.conftest import managers  # noqa: F401 (no test may reach a real service manager)


@pytest.fixture
def corrected(extractor):
    """A log with one mistake, recent enough for a first run."""
    return logs.write("claude-code", extractor.logs, start=time.time() - 3000)


@pytest.fixture
def hook():
    """A loopback server that answers with `status` and keeps each (path, body) in `posts`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.posts = 200, []
        server.url = f"http://127.0.0.1:{server.server_port}/quietowl"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
