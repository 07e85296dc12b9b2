import os

import pytest
from msgspec import Struct

from extractor.models import open_model
from extractor.settings import settings_from
from extractor.settings.config import Config
from extractor.store import database
from tests.models.service import Service


class Numbers(Struct):
    numbers: list[int]
    remark: str = ""


@pytest.fixture
def service(tmp_path, home, monkeypatch):
    with Service(tmp_path / "bin") as server:
        monkeypatch.setenv("PATH", f"{server.folder}{os.pathsep}{os.environ['PATH']}")
        yield server


@pytest.fixture
def db(tmp_path):
    with database.opened(tmp_path / "ledger") as opened:
        yield opened


@pytest.fixture
def model_for(service, db, home, monkeypatch):
    """Connects as a run does. What the user is told is kept in `service.notices`."""
    service.notices = []

    def model(judge, **config):
        for name, value in service.offer(judge).items():
            monkeypatch.setenv(name, os.environ.get(name, value))
        config = Config(**{"judge": judge, "judge_command": ["llm"]} | config)
        return open_model(db, settings_from(config, home / "config.toml", {}), service.notices.append)

    return model
