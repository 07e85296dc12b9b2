"""Recording stand-ins for the service managers come first on PATH, so that no test reaches the real ones."""

import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.install.units import Managers


@pytest.fixture(autouse=True)
def managers(tmp_path, home, monkeypatch):
    stand_ins = Managers(tmp_path / "managers")
    monkeypatch.setenv("PATH", f"{stand_ins.folder}{os.pathsep}{os.environ['PATH']}")
    return stand_ins


@pytest.fixture(params=["systemd", "launchd"])
def platform(request):
    return request.param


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
