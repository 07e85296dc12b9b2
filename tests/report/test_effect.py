"""Whether a rule worked, and how often it was kept."""

import time

import pytest

from extractor.rules.effect import RuleExposure
from extractor.store import database, usage
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Projects
from extractor.transcript.turns import Session
from tests.talks import DAY, HOUR, log

APPROVED = 100 * DAY


@pytest.fixture
def effect(tmp_path):
    """Takes what happened before and after a rule: a word a day, and in it a letter a session.

    In "t" the lesson was told, in "m" the agent made the mistake, and in "-" nothing came up. With `one_session`, all
    that happened before was one long session.
    """

    def of(before, after, one_session=False):
        days = [*enumerate(before.split(), 50), *enumerate(after.split(), 101)]
        tellings = []
        with database.copied(tmp_path) as db:
            for day, letters in days:
                for number, letter in enumerate(letters):
                    key, moment = f"{day}-{number}", day * DAY + number
                    session = Session("codex", "long" if one_session and day < 100 else key, "/log", "bakery")
                    usage.count(db, session, [usage.Counted(f"{key}-{n}", "", moment, str(day)) for n in range(10)])
                    origin = {"t": "reminder", "m": "incident"}.get(letter)
                    if origin:
                        told = Reminder(id=key, origin=origin, session=session, time=moment, day=str(day), evidence=[])
                        tellings.append(told)
            rule = Rule("r", "Use pnpm.", EVERYWHERE, APPROVED, {"codex": APPROVED})
            return RuleExposure(db, Projects({}), rule).effect(tellings)

    return of


@pytest.mark.parametrize(
    ("before", "after"),
    [("t t t t", "- " * 4), ("m t m", "- " * 5), ("t - t - t - t - t -", "- " * 10)],
    ids=["daily", "three days", "every other day"],
)
def test_a_steady_lesson_that_stops_gets_the_verdict(effect, before, after):
    assert effect(before, after).verdict == "stopped"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tttttt -", "--- " * 30),
        ("t t", "--- " * 10),
        ("t t t t", "-" * 40),
        ("t - - - t - - - t", "- " * 10),
        ("", "-"),
    ],
    ids=["one burst", "told twice", "one busy day since", "seldom told", "never told"],
)
def test_a_quiet_spell_that_chance_could_explain_gets_no_verdict(effect, before, after):
    assert effect(before, after).verdict == "too_little_data"


def test_one_session_that_lasts_for_days_gets_no_verdict(effect):
    assert effect("t t t t t", "- " * 10, one_session=True).verdict == "too_little_data"


def test_the_counts_are_of_days_and_sessions(effect):
    assert effect("tt- - t", "-- -").counts == [
        "Before: told on 2 of 3 days, in 3 of 5 sessions.",
        "After: told on 0 of 2 days, in 0 of 3 sessions.",
    ]


@pytest.mark.parametrize(("after", "asks_to_enforce"), [("- t", False), ("t m", True)])
def test_only_a_mistake_after_the_rule_calls_for_enforcing_it(effect, after, asks_to_enforce):
    found = effect("t t", after)
    assert (found.verdict, "enforce" in found.words) == ("recurred", asks_to_enforce)


def test_the_report_says_how_often_a_command_came_after_the_one_that_it_needs(extractor, home):
    def work(name, *commands, ago=-HOUR, project="shop"):
        talk = [("user", "Ship it."), *(("tool", command) for command in commands), ("assistant", "Shipped.")]
        path = log(extractor, talk, name, start=time.time() - ago)
        path.write_text(path.read_text().replace("/srv/bakery", str(home / project)))

    (home / "shop").mkdir()
    work("before", "make deploy", ago=DAY)
    extractor("run-once", "--since", "all")
    guard = ["--block", "make deploy", "--unless-ran", "make check"]
    extractor("rules", "add", "Run the checks before you deploy.", "--project", home / "shop", *guard)
    assert "chance" not in extractor("report").stdout

    work("kept", "make check", "make deploy")
    work("kept-too", "make check && make deploy", ago=-2 * HOUR)
    work("broken", "make deploy", ago=-3 * HOUR)
    work("elsewhere", "make deploy", ago=-4 * HOUR, project="blog")
    (rule,) = extractor.json("report")["rules"]
    assert (rule["kept"], rule["chances"]) == (2, 3)
    assert "kept in 2 of 3 chances" in extractor("report").stdout
    extractor("report", "--html", home / "report.html")
    assert "kept in 2 of 3 chances" in (home / "report.html").read_text()
