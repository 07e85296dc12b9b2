"""The line that the hook shows to the human as a session starts."""

import json
import os
import time

import pytest

from extractor.agents.session_start import notice_for
from extractor.hook import notices
from tests.talks import DAY, PNPM


@pytest.fixture
def line_on(extractor, monkeypatch):
    """Return the line for a session that starts so many days from now."""
    now = time.time()

    def line(folder, day=0, agent="codex"):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + day * DAY)
            return notice_for(str(folder), agent, "", str(extractor.state))

    return line


def test_the_line_goes_to_the_human_alone_with_the_lesson_told_most(extractor, told, start):
    extractor("connect", "codex", "--yes")
    (told.folder / "web").mkdir()
    answer = start(told.folder / "web")
    assert list(answer) == ["systemMessage"]
    assert "\n" not in answer["systemMessage"]
    for part in ("pnpm", "3 times in 3 sessions", "review lessons"):
        assert part in answer["systemMessage"]


def test_without_the_skill_the_line_names_the_command(told, line_on):
    assert "`extractor review`" in line_on(told.folder)


def test_it_comes_once_a_day_whatever_the_agent(told, line_on):
    assert line_on(told.folder)
    assert line_on(told.folder, agent="claude-code") == ""
    assert line_on(told.folder, day=1)


def test_another_project_hears_nothing(told, blog, line_on):
    assert line_on(blog.folder) == ""


def test_a_proposal_that_was_passed_over_three_times_gives_way(told, line_on):
    lines = [line_on(told.folder, day) for day in range(7)]
    assert ["pnpm" in line for line in lines] == [True] * 3 + [False] * 4
    assert ["linter" in line for line in lines] == [False] * 3 + [True] * 3 + [False]
    assert lines[-1] == ""


def test_a_settled_proposal_is_not_mentioned(extractor, told, line_on):
    extractor("review", "--reject-rest")
    assert line_on(told.folder) == ""


def test_later_keeps_a_proposal_quiet_for_a_week(extractor, told, line_on):
    key = extractor.json("lessons", "waiting", cwd=told.folder)["waiting"][0]["key"]
    extractor("lessons", "settle", key, "later")
    assert "linter" in line_on(told.folder, day=6)
    assert "pnpm" in line_on(told.folder, day=8)


def test_switching_it_off_takes_effect_at_once(extractor, told, line_on):
    extractor.configure("[announce]\nin_agent = false")
    assert line_on(told.folder) == ""


def test_a_session_that_nobody_watches_does_not_use_up_the_line(told, start, tmp_path):
    log = tmp_path / "rollout.jsonl"
    log.write_text(json.dumps({"type": "session_meta", "payload": {"source": "exec"}}, separators=(",", ":")))
    assert start(told.folder, transcript_path=str(log)) == {}
    assert start(told.folder, "claude-code", env=os.environ | {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}) == {}
    assert start(told.folder, source="compact") == {}
    assert "systemMessage" in start(told.folder, "claude-code")


def test_a_rule_that_came_back_is_mentioned_once(shop, line_on):
    shop.add("Always use pnpm, not npm.")
    shop.log(PNPM, day=0)
    shop.run()
    line = line_on(shop.folder)
    assert "came back" in line
    assert "`extractor rules list`" in line
    assert line_on(shop.folder, day=1) == ""


def test_a_rule_that_went_missing_is_mentioned_until_its_line_is_back(shop, line_on):
    shop.add("Sign every release.")
    shop.git("stash")
    shop.news()
    assert "“Sign every release.” went missing from AGENTS.md" in line_on(shop.folder)
    shop.git("stash", "pop")
    shop.news()
    (shop.extractor.state / notices.SHOWN_FILE).unlink()
    assert line_on(shop.folder) == ""


@pytest.mark.parametrize("name", ["hook-notices.json", notices.SHOWN_FILE])
def test_a_damaged_file_does_not_cost_the_model_its_rules(extractor, told, start, name):
    told.add("Sign every release.")
    told.git("stash")
    (extractor.state / name).write_text("{ damaged")
    assert "Sign every release." in start(told.folder)["hookSpecificOutput"]["additionalContext"]


def test_news_of_a_rule_for_everywhere_leaves_each_project_its_own_line(extractor, told, blog, line_on):
    extractor("rules", "add", "Always sign every release.", "--everywhere", "--agent", "codex")
    blog.log([("user", "Always sign every release."), ("assistant", "Noted.")], day=0)
    blog.run()
    assert "came back" in line_on(blog.folder)
    assert "pnpm" in line_on(told.folder)


def test_a_project_that_is_excluded_later_gets_no_line(extractor, told, line_on):
    extractor.configure("exclude_projects = ['shop']")
    assert line_on(told.folder) == ""


def test_a_secret_that_is_listed_later_is_masked(extractor, told, start):
    extractor.configure("secrets = ['pnpm']")
    assert "[redacted]" in start(told.folder)["systemMessage"]
    told.news()
    for path in (extractor.state / "hook-notices.json", extractor.notes / "pending-rules.md"):
        assert "pnpm" not in path.read_text()


def test_a_quiet_run_drops_a_proposal_that_the_user_wrote_down(told, line_on):
    told.change("# Ours\n", "# Ours\n\n- Always use pnpm, not npm, in this repo.\n")
    assert told.news() == ""
    assert "linter" in line_on(told.folder)
