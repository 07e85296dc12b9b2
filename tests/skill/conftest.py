import json
import subprocess

import pytest

from extractor.agents.hooks import hook_command
from tests.rules.conftest import blog, shop  # noqa: F401 (fixtures)
from tests.talks import PNPM

LINT = [("user", "Ship it. Always run the linter before you commit."), ("assistant", "It is shipped.")]


@pytest.fixture
def told(shop):  # noqa: F811
    """The shop, with two proposals: pnpm, told three times, and the linter, told twice."""
    for day in (-12, -11, -10):
        shop.log(PNPM, day)
    for day in (-3, -2):
        shop.log(LINT, day)
    shop.run()
    return shop


@pytest.fixture
def start(extractor):
    """Start a session, and return the hook's answer."""

    def start_in(folder, agent="codex", env=None, **fields):
        event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder), "source": "startup"}
        hook = ["/bin/sh", "-c", hook_command(agent, extractor.state)]
        done = subprocess.run(hook, input=json.dumps(event | fields), capture_output=True, text=True, env=env)
        return json.loads(done.stdout or "{}")

    return start_in
