"""Recording stand-ins for the service managers come first on PATH, so that no test reaches the real ones."""

import os

import pytest

from tests.install.units import Managers
from tests.servers import Server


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
    with Server() as server:
        server.url = f"{server.address}/quietowl"
        yield server
