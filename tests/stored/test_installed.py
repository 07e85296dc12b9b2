"""An installation of the first release carries on after an upgrade, with nothing run again.

`installed-1` is the home that it left: a config that chooses Claude, both platforms' units, and a store with an
approved rule, a rejected one, a proposal and an entry in Claude's words.
"""

import sys
from pathlib import Path

import pytest

from tests import logs
from tests.install.conftest import managers, platform  # noqa: F401
from tests.install.units import fire
from tests.servers import Claude, api_error
from tests.stored.samples import unpack
from tests.talks import corrected, entries, log

APPROVED, REJECTED, PROPOSED = "d57d8b63", "af118c7c", "c25cd22e"


@pytest.fixture
def claude():
    with Claude() as server:
        yield server


@pytest.fixture
def old(extractor, tmp_path, claude):
    unpack(Path(__file__).with_name("installed-1"), tmp_path, PYTHON=sys.executable, SERVER=claude.address)
    return extractor


def statuses(extractor):
    return {rule["id"]: rule["status"] for rule in extractor.json("rules", "list")["rules"]}


def test_the_units_run_with_their_key_and_config(old, claude, platform):  # noqa: F811
    before = old.written()
    quiet = fire(platform)
    assert (quiet.returncode, quiet.stdout, quiet.stderr, old.written()) == (0, "NO_REPLY\n", "", before)
    assert fire(platform, health=True).returncode == 0

    log(old, corrected("the flour order"), "new")
    log(old, corrected("the wages"), "private", project="payroll")
    claude.always = api_error(401)
    assert "flour order" in fire(platform).stdout
    assert "flour order" in claude.prompts()[-1]
    assert "wages" not in "".join(claude.prompts()) + old.written()
    assert fire(platform, health=True).returncode == 1


def test_doctor_finds_the_timer_and_the_cap_in_order(old, claude):
    said = old("doctor", env=claude.env, code=None).stdout
    assert "$0.50 a day" in said
    assert "extractor install" not in said


def test_the_units_can_be_removed(old, home):
    for name in ("systemd", "launchd"):
        old("uninstall", "--platform", name)
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["config.toml"]


def test_rules_keep_their_standing_when_all_is_read_and_told_again(old, tmp_path):
    rules, before = (tmp_path / "rules.md").read_text(), entries(old)
    standing = statuses(old)
    assert (standing[APPROVED], standing[PROPOSED]) == ("approved", "proposed")
    assert standing.get(REJECTED, "rejected") == "rejected"
    old("run-once", "--since", "all", "--judge", "offline")
    assert entries(old) == before

    again = [*logs.UNEVENTFUL, ("user", "No. Always give weights in grams, not ounces."), ("assistant", "Sorry.")]
    for days in (1, 2):
        log(old, again, f"again-{days}", ago=days * 86_400)
    old("run-once", "--judge", "offline")
    pending = (old.notes / "pending-rules.md").read_text()
    assert [words in pending for words in ("Friday", "grams", "pnpm")] == [True, False, False]
    assert statuses(old) == standing
    assert (tmp_path / "rules.md").read_text() == rules


def test_the_proposal_can_be_approved_beside_the_old_rule(old, tmp_path):
    old("rules", "approve", PROPOSED, "--yes", "--file", tmp_path / "rules.md")
    heading, *lines = (tmp_path / "rules.md").read_text().splitlines()
    assert (heading, [line.split()[-2] for line in lines]) == (
        "## Learned rules",
        [f"rule:{APPROVED}", f"rule:{PROPOSED}"],
    )
    assert "Friday" not in (old.notes / "pending-rules.md").read_text()


def test_what_claude_judged_is_still_known_as_a_models(old):
    (entry,) = (each for each in entries(old) if "dairy milk" in each)
    assert old.json("show", entry.split("lesson:")[1][:8])["judge"] == "claude"
