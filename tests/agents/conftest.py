import json
import subprocess

import pytest

from extractor.agents.hooks import hook_command
from tests.agents.projects import git


@pytest.fixture
def shop(home):
    folder = home / "code" / "shop"
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def hook(state, shop):
    """Runs the hook as an agent does, and gives its answer. With no command, a session starts."""

    def run(command=None, *, agent="claude-code", cwd=shop, session="s1", stdin=None):
        name, tool = ("BeforeTool", "run_shell_command") if agent == "gemini" else ("PreToolUse", "Bash")
        event = {"session_id": session, "cwd": str(cwd), "hook_event_name": name if command else "SessionStart"}
        event |= {"tool_name": tool, "tool_input": {"command": command}} if command else {}
        given = json.dumps(event).encode() if stdin is None else stdin
        done = subprocess.run(["sh", "-c", hook_command(agent, state)], input=given, capture_output=True, cwd=cwd)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    return run
