import itertools
import json

import pytest

from extractor.hook import RULES_FILE
from extractor.hook.__main__ import answer_to
from extractor.hook.events import Event
from tests.agents.projects import git


@pytest.fixture
def shop(home):
    folder = home / "code" / "shop"
    folder.mkdir(parents=True)
    git(folder, "init")
    return folder


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def guard(state, shop):
    """Gives the hook one more rule of the shop's, with a guard in its text form. Their ids are r1, r2 and so on."""
    rows = []

    def add(guard_text, **fields):
        row = {"id": f"r{len(rows) + 1}", "text": "Keep to the process.", "folders": [str(shop)], "agents": []}
        rows.append(row | {"guard": guard_text} | fields)
        state.mkdir(exist_ok=True)
        (state / RULES_FILE).write_text(json.dumps(rows))

    return add


class Session:
    """A session of Claude Code, unless told otherwise. Each method gives the hook's answer, which is empty to go on."""

    def __init__(self, state, folder):
        self.state = state
        self.route = "claude-code"
        self.common = {"session_id": "s1", "cwd": str(folder)}
        self.numbers = itertools.count()

    def send(self, name, **fields):
        return answer_to(Event(self.route, self.common | {"hook_event_name": name} | fields), str(self.state))

    def call(self, tool, arguments, *, fails=False, is_made=False, **fields):
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call{next(self.numbers)}"} | fields
        answer = self.send("PreToolUse", **fields)
        if fails:
            self.send("PostToolUseFailure", **fields)
        if is_made:
            self.send("PostToolUse", **fields)
        return answer

    def run(self, command, **fields):
        return self.call("Bash", {"command": command}, **fields)

    def edit(self, path, **fields):
        return self.call("Edit", {"file_path": str(path)}, **fields)

    def finish(self, reply="Done.", **fields):
        return self.send("Stop", last_assistant_message=reply, **fields)


@pytest.fixture
def session(state, shop):
    return Session(state, shop)
