"""`doctor` finds a rule, a guard or a hook that has stopped working."""

import shutil
import sys

import pytest

from extractor.agents.connect import carry_out, plan_connecting
from extractor.hook import RULES_FILE
from extractor.setup.rule_checks import check_rules
from tests.agents.projects import lay_out


@pytest.fixture
def add(extractor, shop):
    return lambda *flags: extractor("rules", "add", "Use pnpm, not npm.", "--project", shop, "--yes", *flags)


def faults(state):
    return " ".join(f"{check.message} {check.fix}" for check in check_rules(state) if check.status != "ok")


def test_a_file_of_ours_that_hides_another_is_found_until_it_imports_it(extractor, add, shop, state):
    add("--agent", "claude-code")
    assert not faults(state)
    lay_out(shop, {"AGENTS.md": "Prices are whole cents."})
    assert f"switches off {shop}/AGENTS.md" in extractor("doctor", code=1).stdout.replace("\n", " ")
    assert "`@AGENTS.md`" in faults(state)
    lay_out(shop, {"CLAUDE.md": "@AGENTS.md\n" + (shop / "CLAUDE.md").read_text()})
    assert not faults(state)


def test_a_heading_that_an_earlier_release_left_is_found_but_not_the_users_own_file(add, shop, state):
    lay_out(shop, {"AGENTS.md": "Prices are whole cents."})
    add("--agent", "codex")
    lay_out(shop, {"CLAUDE.md": "## Learned rules\r\n"})
    assert "switches off" in faults(state)
    lay_out(shop, {"CLAUDE.md": "Be brief."})
    assert not faults(state)


def test_a_rule_that_needs_an_untrusted_hook_asks_for_trust_and_not_to_connect(extractor, add, shop, state):
    lay_out(shop, {"AGENTS.md": "<!-- Generated file. Do not edit. -->\nBe brief.", "CLAUDE.md": "Be kind."})
    extractor("connect", "codex", "--yes")
    added = add("--agent", "codex", "--agent", "claude-code").stdout
    for advice in (added, faults(state)):
        assert "until you trust it" in " ".join(advice.split())
        assert "extractor connect" not in advice


def test_a_rule_that_an_agent_no_longer_loads_is_found_and_the_fix_works(extractor, add, shop, state):
    lay_out(shop, {"AGENTS.md": "Prices are whole cents."})
    add("--agent", "codex")
    lay_out(shop, {"AGENTS.override.md": "Be brief."})
    assert "in no file that codex loads" in faults(state)
    extractor(*faults(state).split("`")[1].split()[1:])
    assert not faults(state)
    shutil.rmtree(shop)
    assert "not on this machine" in faults(state)


def test_a_guard_is_followed_all_the_way_to_a_hook_that_runs(add, home, state, monkeypatch):
    add("--agent", "codex", "--block", "npm install")
    assert "extractor connect codex" in faults(state)
    carry_out(plan_connecting("codex", state))
    assert "until you trust it" in faults(state)
    trust = f'[hooks.state."{home}/.codex/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:00"'
    lay_out(home, {".codex/config.toml": trust})
    assert not faults(state)
    (state / RULES_FILE).write_text("[")
    assert "no guard acts" in faults(state)
    carry_out(plan_connecting("codex", state / "other"))
    assert "takes its rules from" in faults(state)
    monkeypatch.setattr(sys, "executable", str(home / "gone"))
    carry_out(plan_connecting("codex", state))
    assert "it is gone" in faults(state)
