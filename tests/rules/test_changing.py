"""Adding, approving, editing and undoing rules."""

import pytest

from extractor.store.lock import locked
from tests import logs
from tests.agents.projects import git, lay_out
from tests.install.terminal import at_terminal
from tests.talks import PNPM

RULE, CONTRARY = "Use pnpm, not npm.", "Use npm, not pnpm."


def test_a_rule_added_in_a_worktree_lands_in_the_checkout_for_the_agents_in_use(extractor, shop, home):
    git(shop.folder, "worktree", "add", home / "dark-mode")
    lay_out(home, {".codex/config.toml": "", ".claude/settings.json": "{}", "dark-mode/web/app.js": ""})
    rule = extractor.json("rules", "add", RULE, "--project", ".", cwd=home / "dark-mode/web")
    assert (rule["project"], rule["agents"], rule["files"]) == ("shop", ["claude-code", "codex"], [str(shop.file)])
    assert list(shop.contents()) == ["AGENTS.md"]
    assert "pnpm" not in (home / "dark-mode/AGENTS.md").read_text()


def test_a_rule_never_lands_in_a_bare_repository(extractor, shop, home):
    git(home, "clone", "--bare", shop.folder, bare := home / "till.git")
    git(bare, "worktree", "add", worktree := home / "receipts")
    command = ["rules", "add", RULE, "--project", worktree, "--agent", "codex"]
    assert "--file" in extractor.json(*command, code=1)["fix"]
    assert extractor.json(*command, "--file", worktree / "AGENTS.md")["unreached"] == {}
    assert RULE in (worktree / "AGENTS.md").read_text() and not (bare / "AGENTS.md").exists()
    assert "in no file that" not in extractor("doctor", code=None, env={"PATH": str(home)}).stdout


def test_undo_says_so_when_the_project_has_been_moved_away(extractor, shop, home):
    id = shop.add(RULE)["id"]
    shop.folder.rename(home / "store")
    assert "was not removed, since that folder is not there" in extractor("rules", "undo", id).stdout


def test_a_rule_for_everywhere_names_the_agent_that_it_cannot_reach(extractor, home):
    assert "--everywhere" in extractor.json("rules", "add", RULE, code=2)["fix"]
    said = extractor("rules", "add", RULE, "--everywhere", "--agent", "codex", "--agent", "hermes").stdout
    assert RULE in (home / ".codex/AGENTS.md").read_text()
    assert "It does not reach hermes: it has no user-level file for rules." in said


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("gemini", {}),
        ("codex", {"AGENTS.md": "\ufeff# Ours\r\n\r\nNo final newline"}),
        ("claude-code", {"../CLAUDE.md": "Be kind.\n", "web/AGENTS.md": "Use tabs.\n"}),
    ],
)
def test_undo_leaves_no_trace_whichever_rule_goes_last(extractor, shop, agent, files):
    lay_out(shop.folder, files)
    before = shop.contents()
    ids = [shop.add(text, agent=agent)["id"] for text in (RULE, "Sign every release.")]
    assert shop.contents() != before
    for id in ids:
        extractor("rules", "undo", id)
    assert (shop.contents(), shop.rules()) == (before, {})


def test_what_is_not_proposed_can_be_approved_in_the_owners_words(extractor, shop):
    shop.log()
    shop.log(logs.CORRECTED)
    entry = next(each["id"] for each in shop.run()["findings"] if "retail" in each["summary"])
    (held,) = (id for id, rule in shop.rules().items() if rule["status"] == "held" and "pnpm" in rule["text"])
    extractor("rules", "approve", held, "--text", "Install with pnpm.")
    assert extractor.json("rules", "approve", entry, code=1)["code"] == "held_back"
    assert extractor.json("rules", "approve", entry, "--text", "Ask which price list is meant.")["times"] == 1
    assert "- Install with pnpm." in shop.file.read_text() and "- Ask which price" in shop.file.read_text()
    extractor("rules", "undo", entry)
    assert "price list" not in shop.file.read_text()


def test_an_extended_rule_is_reworded_in_every_file(extractor, shop):
    id = shop.add(RULE)["id"]
    assert "It reaches codex already." in extractor("rules", "edit", id, "--agent", "codex").stdout
    extractor("rules", "edit", id, "--agent", "gemini")
    rule = extractor.json("rules", "edit", id, "Install with pnpm.")
    assert (rule["agents"], rule["history"][0]["text"]) == (["codex", "gemini"], RULE)
    for text in shop.contents().values():
        assert text.endswith(f"## Learned rules\n\n- Install with pnpm. <!-- rule:{id} -->\n".encode())


def test_a_rule_that_moves_keeps_to_its_agents(extractor, shop, home):
    lay_out(home, {".claude/settings.json": "{}"})
    before = shop.contents()
    moved = extractor.json("rules", "edit", shop.add(RULE)["id"], "--everywhere")
    assert (moved["files"], shop.contents()) == ([str(home / ".codex/AGENTS.md")], before)


def test_a_rule_that_moves_to_the_file_it_is_in_stays_there(extractor, shop):
    extractor("rules", "edit", shop.add(RULE)["id"], "--everywhere", "--file", shop.file)
    assert shop.file.read_text().count(RULE) == 1


def test_contrary_rules_are_not_both_added_in_silence(extractor, shop, blog):
    first = shop.add(RULE)["id"]
    assert first in shop.add(CONTRARY, code=1)["message"]
    assert CONTRARY not in shop.file.read_text()
    assert blog.add(CONTRARY)["status"] == "approved"
    second = shop.add(CONTRARY, "--keep-both")["id"]
    assert "It contradicts" in extractor("rules", "list", "--project", "shop").stdout
    extractor("rules", "edit", second, "--replace")
    assert RULE not in shop.file.read_text() and CONTRARY in shop.file.read_text()


def test_on_a_terminal_what_a_rule_replaces_is_shown_before_the_question(extractor, shop):
    shop.add(RULE)
    before = shop.contents()
    flags = ["--project", shop.folder, "--agent", "codex", "--replace"]
    shown = at_terminal(extractor, "n\nn\n", "rules", "add", CONTRARY, *flags)
    assert shown.index("It replaces") < shown.index("Go ahead?")
    assert shop.contents() == before


def test_the_list_filters_by_project(extractor, shop, blog):
    shop.add(RULE)
    theirs = blog.add("Write in British English.")["id"]
    general = extractor.json("rules", "add", "Be brief.", "--everywhere", "--agent", "codex")["id"]
    assert set(shop.rules("--project", blog.folder)) == {theirs, general}
    assert "No project fits 'shpo'. Known: blog, shop." in extractor("rules", "list", "--project", "shpo").stdout


def test_the_list_points_out_rules_that_overlap(extractor, shop):
    ours = shop.add(RULE)["id"]
    general = extractor.json("rules", "add", "Always use pnpm, never npm.", "--everywhere", "--agent", "codex")["id"]
    assert {id: rule["overlaps"] for id, rule in shop.rules().items()} == {ours: [general], general: [ours]}


def test_the_list_shows_what_a_rule_costs_in_which_file(extractor, shop):
    id = shop.add(RULE)["id"]
    assert shop.rules()[id]["tokens"] == len(f"- {RULE} <!-- rule:{id} -->\n") // 4
    text = extractor("rules", "list").stdout
    assert "11 tokens (shop)" in text and f"In {shop.file}" in text


@pytest.fixture
def merged(extractor, shop):
    shop.log()
    shop.log([*PNPM[:2], ("user", "No, that's wrong. Never create a package-lock.json file."), PNPM[3]], day=-1)
    shop.run()
    return extractor.json("rules", "merge", *shop.rules())


def test_two_lessons_are_merged_into_a_proposal(shop, merged):
    assert (merged["status"], merged["sessions"], list(shop.rules())) == ("proposed", 2, [merged["id"]])


def test_a_merged_lesson_is_split_again(extractor, merged):
    assert extractor.json("rules", "split", merged["id"], "elsewhere.jsonl:1", code=2)["code"] == "usage"
    last = merged["evidence"][-1]
    parts = extractor.json("rules", "split", merged["id"], f"{last['path']}:{last['line']}")["lessons"]
    assert [(part["status"], "pnpm" in part["text"]) for part in parts] == [("held", True), ("held", False)]
    assert "pnpm" not in (extractor.notes / "pending-rules.md").read_text()


def test_rules_change_while_a_run_holds_the_lock(extractor, shop):
    shop.log()
    entry = shop.run()["findings"][0]["id"]
    (lesson,) = shop.rules()
    with locked(extractor.state):
        id = shop.add("Sign every release.")["id"]
        extractor("rules", "edit", id, "--block", "npm publish")
        assert "Sign every release." in shop.denial("npm publish")
        extractor("rules", "undo", id)
        assert not shop.denial("npm publish")
        assert extractor.json("dismiss", lesson)["status"] == "rejected"
        assert extractor.json("dismiss", entry, code=1)["code"] == "busy"
