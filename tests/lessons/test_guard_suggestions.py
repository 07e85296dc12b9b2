"""Guards that the model suggests as it vets a lesson."""

import shlex

import pytest

from extractor.judges.model.questions import GuardIdea
from extractor.lessons.guard_suggestions import guard_from
from tests.lessons.stand_in import vetting
from tests.servers import field_of

TOKEN = f"ghp_{'a1B2' * 9}"
CHECKED = {"when": "remind", "commands": ["git commit"], "unless_ran": ["make lint"]}


def work(*commands):
    return [("user", "Fix the total."), *(("tool", command) for command in commands), ("assistant", "It is fixed.")]


@pytest.fixture
def history(shop):
    """Two sessions in which the linter was asked for after a commit, and three in which it was not."""
    for request in ("Run the linter.", "The linter, please."):
        commit = f"cat total.py && git commit -m 'Mend the total' && deploy --token {TOKEN}"
        shop.log([*work(commit), ("user", request), ("tool", "make lint"), ("assistant", "Done.")])
    shop.log(work("make lint", "git commit -a"))
    shop.log(work("make lint", "git commit -a"))
    shop.log(work("git commit -a"))
    return shop


def suggest(shop, model, *ideas):
    model.answers["groups"] = vetting(guards=list(ideas))
    shop.run()
    (rule,) = shop.rules()
    return rule


def test_the_model_sees_what_was_run_around_each_telling(history, model):
    suggest(history, model)
    prompt = model.prompts("groups")[-1]
    assert prompt.index('ran "git commit -m …"') < prompt.index('"Run the linter."') < prompt.index('ran "make lint"')
    assert "deploy --token" in prompt
    assert TOKEN not in prompt


def test_a_suggestion_costs_no_call_of_its_own(history, model):
    suggest(history, model, CHECKED)
    assert list(map(field_of, model.requests)) == ["incidents", "groups", "groups"]


def test_the_commands_are_not_stored(history, model):
    suggest(history, model, CHECKED)
    assert not any(b"deploy" in path.read_bytes() for path in history.extractor.state.iterdir() if path.is_file())


def test_a_guard_is_shown_with_its_replay(history, model):
    rule = suggest(history, model, CHECKED)
    assert rule["suggested_guard_replay"] == {"preceded": 2, "tellings": 2, "idle_stops": 1, "other_sessions": 3}
    for command in (["rules", "list"], ["show", rule["id"]], ["rules", "approve", rule["id"], "--dry-run"]):
        shown = history.extractor(*command).stdout
        assert "Holds back `git commit` once a session" in shown
        assert "before 2 of your 2 tellings, and 1 time in 3 other sessions" in shown
    assert "before 2 of your 2 tellings" in history.pending()


def test_the_offered_command_adds_the_guard(history, model):
    rule = suggest(history, model, CHECKED)
    (offer,) = (remark for remark in rule["remarks"] if "--unless-ran" in remark)
    history.extractor(*shlex.split(offer.partition("extractor ")[2]))
    assert history.rules()[0]["guard"] == rule["suggested_guard"]


def test_a_plain_approval_adds_no_guard(history, model):
    history.extractor("rules", "approve", suggest(history, model, CHECKED)["id"])
    assert history.rules()[0]["guard"] is None


def test_a_guard_that_would_have_come_before_no_telling_is_not_offered(history, model):
    ideas = [{"when": "block", "commands": ["git push"]}, {"when": "remind", "commands": ["make lint"]}]
    rule = suggest(history, model, *ideas)
    assert (rule["status"], rule["suggested_guard"]) == ("proposed", None)


def test_a_guard_that_would_stop_routine_work_is_not_offered(history, model):
    assert suggest(history, model, {"when": "remind", "commands": ["git commit"]})["suggested_guard"] is None


def test_of_several_guards_the_one_least_in_the_way_is_offered(history, model):
    rule = suggest(history, model, {"when": "remind", "commands": ["git commit"]}, CHECKED)
    assert rule["suggested_guard"]["unless_ran"] == ["make lint"]


def test_a_lesson_whose_logs_are_gone_is_proposed_with_no_guard(history, model):
    model.answers["groups"] = lambda _: []
    history.extractor("run-once", "--since", "all")
    for log in list(history.extractor.logs.rglob("*.jsonl")):
        log.unlink()
    history.log([("user", "And the linter."), ("assistant", "Done.")], day=1)
    rule = suggest(history, model, CHECKED)
    assert (rule["status"], rule["suggested_guard"]) == ("proposed", None)


def test_no_guard_is_suggested_offline(shop):
    shop.proposal()
    assert shop.rules()[0]["suggested_guard"] is None


@pytest.mark.parametrize(
    "idea",
    [
        GuardIdea("sometimes", ["git push"]),
        GuardIdea("block", []),
        GuardIdea("block", ["git log | head"]),
        GuardIdea("block", [f"deploy --token {TOKEN}"]),
        GuardIdea("remind", ["git push"], unless_ran=["curl https://ovenkit.test/ok"]),
        GuardIdea("finish"),
        GuardIdea("finish", after_run=["git push"], after_edit=["docs/**"]),
    ],
)
def test_an_idea_that_is_no_sound_guard_is_dropped(idea):
    assert guard_from(idea) is None
