"""A rule lands where it is loaded, and switches off no instruction file."""

import pytest

from extractor.agents.known import agents_here, instructions, loaded_files
from extractor.agents.placement import Placer, hidden_by
from tests.agents.projects import lay_out

LINE = "- Use pnpm, not npm. <!-- rule:19be44f0 -->"
CLAUDE, BOTH = ["claude-code"], ["claude-code", "codex"]
ALMOST_FULL = "Prices are whole cents.\n" * 1364
GEMINI_READS_AGENTS = '\ufeff{ // Shared.\n"context": {"fileName": ["AGENTS.md"]}}'


def place(agents, root, line=LINE, **options):
    return Placer(root, line, agents, **options).place(agents)


@pytest.mark.parametrize(
    ("files", "agents", "expected"),
    [
        ({}, CLAUDE, ["CLAUDE.md"]),
        ({}, [*BOTH, "opencode", "pi", "hermes", "newcomer"], ["AGENTS.md"]),
        ({}, [*BOTH, "gemini"], ["AGENTS.md", "GEMINI.md"]),
        ({"AGENTS.md": "Ours."}, CLAUDE, ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "CLAUDE.md": ""}, CLAUDE, ["AGENTS.md"]),
        ({"../AGENTS.md": "Above."}, CLAUDE, ["AGENTS.md"]),
        ({"api/AGENTS.md": "Below."}, CLAUDE, ["AGENTS.md"]),
        ({".claude/CLAUDE.md": "Ours."}, CLAUDE, [".claude/CLAUDE.md"]),
        ({"CLAUDE.md": "Ours."}, BOTH, ["CLAUDE.md", "AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "../../.claude/CLAUDE.md": "Mine."}, BOTH, ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "../../CLAUDE.md": "Mine."}, BOTH, ["AGENTS.md", "CLAUDE.md"]),
        ({"AGENTS.md": "Ours.", "CLAUDE.md": "\ufeff@AGENTS.md\r\n"}, BOTH, ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "CLAUDE.md": "See @AGENTS.md."}, BOTH, ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "CLAUDE.md": "```\n@AGENTS.md\n```"}, BOTH, ["AGENTS.md", "CLAUDE.md"]),
        ({"AGENTS.md": "Ours.", "CLAUDE.md": "-> AGENTS.md"}, BOTH, ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "GEMINI.md": "@./AGENTS.md"}, ["gemini", "codex"], ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", ".gemini/settings.json": GEMINI_READS_AGENTS}, ["gemini", "codex"], ["AGENTS.md"]),
        ({"AGENTS.md": "Ours.", "AGENTS.override.md": "Mine."}, ["codex"], ["AGENTS.override.md"]),
        ({"AGENTS.md": ALMOST_FULL}, CLAUDE, [".claude/rules/learned-rules.md"]),
        ({"AGENTS.md": ALMOST_FULL, "../../.codex/config.toml": "project_doc_max_bytes = 65536"}, BOTH, ["AGENTS.md"]),
        (
            {"TEAM.md": "Ours.", "../../.codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]'},
            ["codex"],
            ["TEAM.md"],
        ),
        ({"CLAUDE.md": "Ours."}, ["opencode", "pi", "hermes"], ["CLAUDE.md"]),
    ],
)
def test_a_rule_reaches_each_agent_through_the_fewest_harmless_files(shop, files, agents, expected):
    lay_out(shop, files)
    before = {agent: set(loaded_files(agent, shop)) for agent in agents}
    placement = place(agents, shop, LINE)
    assert (list(placement.files), placement.unreached) == ([shop / name for name in expected], {})
    for file in placement.files:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:
            opened.write(f"\n## Learned rules\n{LINE}\n")
    for agent in agents:
        assert LINE in instructions(agent, shop)
        assert before[agent] <= set(loaded_files(agent, shop))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"AGENTS.md": ALMOST_FULL}, "past the size limit"),
        ({"AGENTS.md": "Ours.", "api/AGENTS.md": ALMOST_FULL}, "api/AGENTS.md past the size limit"),
        ({"CLAUDE.md": "Ours.", ".opencode/tools": ""}, "CLAUDE.md for opencode"),
        ({"AGENTS.md/inner": ""}, "cannot be written to"),
        ({"../../.profile": "umask 022", "AGENTS.md": "-> ../../.profile"}, "is a link"),
    ],
)
def test_an_agent_that_cannot_be_reached_without_harm_is_named_with_the_reason(shop, files, reason):
    lay_out(shop, files)
    placement = place(["codex"], shop, LINE)
    assert not placement.files
    assert reason in placement.unreached["codex"]


def test_a_rule_for_everywhere_goes_to_the_files_that_each_agent_always_loads(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    files = [".claude/CLAUDE.md", "elsewhere/AGENTS.override.md", ".openclaw/workspace/AGENTS.md"]
    lay_out(home, dict.fromkeys(files, "Mine.") | {".openclaw/openclaw.json": "{}"})
    placement = place([*BOTH, "opencode", "openclaw", "hermes"], None, LINE)
    reached = [["claude-code", "opencode"], ["codex"], ["openclaw"]]
    assert placement.files == {home / name: agents for name, agents in zip(files, reached, strict=True)}
    assert list(placement.unreached) == ["hermes"]


def test_a_project_that_is_not_here_reaches_nobody(home):
    assert "not on this machine" in place(CLAUDE, home / "gone", LINE).unreached["claude-code"]


def test_a_file_hides_another_until_it_imports_it(shop):
    lay_out(shop, {"AGENTS.md": "Ours."})
    assert hidden_by(shop / "AGENTS.override.md") == hidden_by(shop / "CLAUDE.md") == [shop / "AGENTS.md"]
    lay_out(shop, {"CLAUDE.md": LINE})
    assert (hidden_by(shop / "CLAUDE.md"), hidden_by(shop / "AGENTS.md")) == ([shop / "AGENTS.md"], [])
    lay_out(shop, {"CLAUDE.md": f"@AGENTS.md\n{LINE}"})
    assert hidden_by(shop / "CLAUDE.md") == []


def test_rules_for_some_paths_are_not_loaded_at_the_start(shop):
    lay_out(shop / ".claude/rules", {"all/style.md": "Always.", "api.md": "---\npaths:\n  - api/*\n---\nSometimes."})
    assert instructions("claude-code", shop) == "Always."


def test_broken_files_raise_nothing(shop, home):
    lay_out(home, {".codex/config.toml": "[", ".gemini/settings.json": "[" * 5000})
    lay_out(shop, {"AGENTS.md": f"Ours. @AGENTS.md @~nobody-here/a @a\0b @{'a' * 5000}", "GEMINI.md": "-> AGENTS.md"})
    lay_out(shop, {"CLAUDE.md": "-> CLAUDE.md"})
    assert all(instructions(agent, shop).startswith("Ours.") for agent in [*BOTH, "gemini"])


def test_agents_are_known_by_their_signs_here_or_in_the_project(shop, home):
    lay_out(home, {".codex/config.toml": "", ".openclaw/openclaw.json": "{}", ".openclaw/workspace/SOUL.md": ""})
    lay_out(shop, {"GEMINI.md": ""})
    assert (agents_here(shop), agents_here(None)) == (["codex", "gemini"], ["codex", "openclaw"])
