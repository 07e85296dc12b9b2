"""Guards before and after approval, whether a rule worked, and the report's headline."""

from tests import logs
from tests.talks import PNPM

RULE = "Always use pnpm, not npm."
REMINDED = [("user", "Add a chart. Always use pnpm, not npm, in this repo."), ("assistant", "The chart is in.")]


def commands(*scripts):
    return [("user", "Set it up."), *(("tool", script) for script in scripts), ("assistant", "It is set up.")]


def test_a_guard_is_replayed_over_its_own_projects_commands_before_approval(extractor, shop, blog):
    shop.log(commands("cd web && npm install left-pad", "echo 'npm install'", "npm install", "ls"))
    blog.log(commands("npm install theirs"))
    before = shop.contents()
    blocked = shop.add(RULE, "--block", "npm install", "--dry-run")["replay"]
    examples = ["cd web && npm install left-pad", "npm install"]
    assert blocked.items() >= {"commands": 4, "stopped": 2, "sessions": 1, "examples": examples}.items()
    assert shop.add(RULE, "--remind", "npm install", "--dry-run")["replay"]["stopped"] == 1
    assert (shop.contents(), shop.rules(), shop.denial("npm install")) == (before, {}, "")


def test_a_guard_says_where_it_acts_and_the_report_counts_its_stops(extractor, shop, home):
    flags = ["--project", shop.folder, "--agent", "codex", "--agent", "pi", "--block", "npm install"]
    said = extractor("rules", "add", RULE, *flags).stdout
    assert "does nothing in codex until you run `extractor connect codex`; cannot act in pi" in said
    assert [bool(shop.denial(each)) for each in ("npm install", "pnpm install", "npm install x")] == [True, False, True]
    (rule,) = extractor.json("report")["rules"]
    assert rule["stopped"] == 2 and "has stopped the agent 2 times" in extractor("report").stdout
    extractor("connect", "codex", "claude-code", "--yes")
    said = extractor("rules", "edit", rule["lesson"]["id"], "--block", "npm", "--agent", "claude-code").stdout
    assert "acts in claude-code; does nothing in codex yet" in said  # Codex has not been told to trust the hook.
    trust = f'[hooks.state."{home}/.codex/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:00"'
    (home / ".codex" / "config.toml").write_text(trust)
    assert "acts in codex" in extractor("rules", "edit", rule["lesson"]["id"], "--block", "npm").stdout
    extractor("rules", "edit", rule["lesson"]["id"], "--no-guard")
    assert not shop.denial("npm install")


def test_a_lost_store_leaves_no_guard_that_cannot_be_undone(extractor, shop):
    shop.log(logs.UNEVENTFUL)
    id = shop.add(RULE, "--block", "npm install")["id"]
    for file in extractor.state.glob("learning.db*"):
        file.unlink()
    shop.run()
    assert shop.denial("npm install")
    extractor("rules", "undo", id)
    assert not shop.denial("npm install")


def test_the_effect_counts_reminders_and_only_agents_that_had_the_rule(shop):
    shop.log(REMINDED)
    shop.log(PNPM, format="claude-code")
    shop.run()
    id = shop.add(RULE)["id"]
    shop.log(PNPM, day=1, format="claude-code")
    shop.run()
    rule = shop.rules()[id]
    assert rule["times"] == 3
    before, after = rule["effect"]["before"], rule["effect"]["after"]
    assert (before["occurrences"], before["exchanges"], after["occurrences"], after["exchanges"]) == (1, 1, 0, 0)
    shop.log(REMINDED, day=2)
    assert "did not have to correct the agent" in shop.run()["announcement"]
    effect = shop.rules()[id]["effect"]
    assert (effect["verdict"], effect["after"]["occurrences"], effect["after"]["exchanges"]) == ("recurred", 1, 1)


def test_a_rule_for_everywhere_takes_over_what_was_told_in_one_project(extractor, shop):
    shop.log(REMINDED)
    shop.run()
    rule = extractor.json("rules", "add", RULE, "--everywhere")
    assert (rule["project"], rule["times"], list(shop.rules())) == ("everywhere", 1, [rule["id"]])


def test_the_headline_counts_what_was_said_again_and_claims_no_clean_sheet(extractor, shop):
    shop.log(REMINDED + logs.UNEVENTFUL * 36, day=-40)
    shop.run()
    assert "No lesson that you had to repeat was found in 37 exchanges" in extractor("report").stdout
    for day in (-30, -29, -1):
        shop.log(REMINDED, day=day)
    shop.run()
    headline = " ".join(extractor("report").stdout.split("\n\n")[1].split())
    assert headline.startswith("You had to repeat yourself 3 times in 40 exchanges: 7.5 per 100. Since ")
    assert ": 1 time in 1 exchange." in headline
    assert extractor.json("report", "--since", "7d")["repeats"]["times"] == 1
