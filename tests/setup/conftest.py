import time

import pytest

from tests import logs
from tests.install.conftest import hook, managers  # noqa: F401 (no test may reach a real service manager)


@pytest.fixture
def corrected(extractor):
    """A log with one mistake, recent enough for a first run."""
    return logs.write("claude-code", extractor.logs, start=time.time() - 3000)
