import time

import pytest

from tests import logs
from tests.install.conftest import hook, managers  # noqa: F401 (no test may reach a real service manager)
from tests.models.service import path_without_models


@pytest.fixture(autouse=True)
def no_real_model(managers, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PATH", path_without_models())


@pytest.fixture
def corrected(extractor):
    """A log with one mistake, recent enough for a first run."""
    return logs.write("claude-code", extractor.logs, start=time.time() - 3000)
