import json
import re
import subprocess
import time

import pytest

from extractor.agents.hooks import hook_command
from extractor.agents.session_start import context_for
from extractor.hook.rules import rules_in
from tests import logs
from tests.agents.projects import git, lay_out
from tests.talks import DAY, PNPM

RULE = "Use pnpm, not npm."
GUARD = '--block "npm install"'
QUIET = [("user", "Rename the helper."), ("assistant", "It is renamed.")]


class Repository:
    """A real checkout with an `AGENTS.md`, and its owner's commands."""

    def __init__(self, extractor, folder):
        self.extractor, self.folder, self.file, self.sessions = extractor, folder, folder / "AGENTS.md", 0
        lay_out(folder, {"AGENTS.md": "# Ours\n\nKeep prices in whole cents.\n"})
        git(folder, "init", "-b", "main")
        git(folder, "add", ".")
        git(folder, "commit", "-m", "Start")

    def log(self, talk=PNPM, day=-2, format="codex"):
        """A session that begins `day` days from now."""
        self.sessions += 1
        start, session = time.time() + day * DAY + self.sessions * 60, f"{self.folder.name}{self.sessions}"
        path = logs.write(format, self.extractor.logs, talk, start, session=session)
        path.write_text(path.read_text().replace("/srv/bakery", str(self.folder)))

    def run(self):
        return self.extractor.json("run-once", "--since", "all")

    def add(self, text, *flags, agent="codex", **options):
        named = ["--agent", agent] if agent else []
        return self.extractor.json("rules", "add", text, "--project", self.folder, *named, *flags, **options)

    def rules(self, *flags):
        return {rule["id"]: rule for rule in self.extractor.json("rules", "list", *flags)["rules"]}

    def change(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def contents(self):
        paths = (path for path in self.folder.rglob("*") if ".git" not in path.parts)
        return {str(path.relative_to(self.folder)): path.is_file() and path.read_bytes() for path in paths}

    def git(self, *arguments):
        git(self.folder, *arguments)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "-m", "Change")

    def news(self):
        """What a run announces, or "" if it is silent."""
        if not self.sessions:
            self.log(QUIET)
        said = self.extractor("run-once").stdout.strip()
        return "" if said == "NO_REPLY" else said

    def denial(self, command, folder=None):
        """What the hook tells Codex before this command, if anything."""
        event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        given = json.dumps(event | {"session_id": "s", "cwd": str(folder or self.folder)})
        hook = ["sh", "-c", hook_command("codex", self.extractor.state)]
        return subprocess.run(hook, input=given, capture_output=True, text=True, check=True).stdout

    def guards(self, folder=None):
        """The guards that the hook would apply for Codex. It is quicker than `denial`."""
        return [
            rule.guard
            for rule in rules_in(str(folder or self.folder), "codex", str(self.extractor.state))
            if rule.guard
        ]

    def given_at_start(self, agent="codex", folder=None):
        return context_for(str(folder or self.folder), agent, str(self.extractor.state))


@pytest.fixture
def shop(extractor, home):
    return Repository(extractor, home / "shop")


@pytest.fixture
def blog(extractor, home):
    return Repository(extractor, home / "blog")


@pytest.fixture
def rule(shop):
    """The id of a guarded rule that is not committed yet."""
    return shop.add(RULE, "--block", "npm install")["id"]


@pytest.fixture
def rule_on_a_branch(shop, rule):
    """The id of a guarded rule that only the branch `task` has, while `main` is checked out."""
    shop.git("checkout", "-b", "task")
    shop.commit()
    shop.git("checkout", "main")
    return rule


def delete_line(file):
    file.write_text(re.sub(r"(?m)^- Use pnpm.*\n", "", file.read_text()))


def run_the_command_in(news, extractor):
    extractor(*re.search(r"To put it back: extractor (rules approve \w+)", news)[1].split())
