"""Where the hook finds a rule, and what it gives a session at its start."""

import pytest

from extractor.rules.publish import Published, publish
from extractor.store.guards import Guard
from tests.agents.projects import git, lay_out


@pytest.fixture(autouse=True)
def rules(state, shop):
    pnpm = Published("aa11", "Use pnpm.", [str(shop)], [], Guard("block", "npm install").text)
    lint = Published("bb22", "Lint before a commit.", [], ["claude-code", "codex"], Guard("remind", "git commit").text)
    publish(state, [pnpm, lint])


def test_a_guard_holds_in_every_folder_of_its_project_alone(hook, shop, home):
    git(shop, "worktree", "add", home / "fresh")
    git(shop, "init", "vendor/other")
    lay_out(home, {"fresh/web/a": "", "code/shop/web/a": "", "code/shop-two/a": "", "link": f"-> {shop}"})
    assert all(hook("npm install", cwd=each) for each in (shop / "web", home / "fresh/web", home / "link"))
    assert not any(hook("npm install", cwd=each) for each in (shop / "vendor/other", home / "code/shop-two", home))


def test_a_session_is_given_only_the_rules_that_its_files_lack(hook, shop, home):
    git(shop, "worktree", "add", home / "fresh")
    lay_out(shop, {"AGENTS.md": "- Use pnpm, as reworded. <!-- rule:aa11 -->\n"})
    lay_out(home, {".claude/CLAUDE.md": "- Lint before a commit.\n"})
    assert hook() is None
    context = hook(cwd=home / "fresh")["hookSpecificOutput"]["additionalContext"]
    assert "Use pnpm." in context and "Lint" not in context


def test_many_rules_are_cut_between_rules_to_what_an_agent_takes(hook, state):
    publish(state, [Published(str(number), f"{'Word ' * 30}{number}.", [], []) for number in range(200)])
    context = hook()["hookSpecificOutput"]["additionalContext"]
    assert 8000 < len(context) <= 9000 and context.endswith(".")
