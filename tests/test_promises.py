"""One short test for each promise that the product makes. The other tests go into each of them in depth."""

import subprocess
import sys

from markdown_it import MarkdownIt

from extractor.agents.hooks import hook_command
from tests.rules.conftest import shop  # noqa: F401 (a fixture)
from tests.servers import Chat, Claude
from tests.talks import DAY, PNPM, corrected, entries, log, note_of


def test_a_users_note_is_only_ever_added_to(extractor):
    log(extractor, start=1_773_144_000)
    extractor.notes.mkdir()
    note = extractor.notes / "2026-03-10.md"
    before = b"\xef\xbb\xbf# Tuesday\r\n\r\n## Mistakes\r\n- Burnt the rolls.  \r\n\r\n## Plans\r\nBuy flour"
    note.write_bytes(before)
    extractor("run-once", "--since", "all")
    lines = note.read_bytes().splitlines(keepends=True)
    assert len(entries(extractor)) == 1
    assert b"".join(line for line in lines if b"<!-- lesson:" not in line) == before


def test_one_mistake_gets_one_entry(extractor):
    original = log(extractor)
    original.with_name("copy.jsonl").write_bytes(original.read_bytes())
    extractor("run-once")
    (entry,) = entries(extractor)
    note = note_of(extractor)
    note.write_text(note.read_text().replace(entry, ""))
    extractor("run-once", "--since", "all")
    assert entries(extractor) == []


def test_silence_means_it_looked(extractor):
    log(extractor, [("user", "List the opening hours."), ("assistant", "Seven to two.")])
    assert extractor("run-once").stdout == "NO_REPLY\n"
    extractor.logs.rename(extractor.logs.with_name("moved"))
    assert "NO_REPLY" not in extractor("run-once", code=None).stdout


def test_nothing_is_skipped(extractor):
    log(extractor, corrected("the rye"), "first", ago=9 * DAY)
    extractor("run-once", "--since", "10d")
    log(extractor, corrected("the spelt"), "synced-late", ago=5 * DAY)
    extractor("run-once")
    notes = sorted(extractor.notes.glob("????-??-??.md"))
    assert ["spelt" in note.read_text() for note in notes] == [False, True]


def test_secrets_stay_where_they_were(extractor):
    secret = "Vq7zR2mXw9TkLp4N"
    log(extractor, corrected(f"the till's code, {secret}"))
    with Claude() as model, Chat("text", 4000) as slack:
        printed = extractor("run-once", env=model.env | {"EXTRACTOR_SLACK_WEBHOOK": slack.url}).stdout
    stored = b"".join(path.read_bytes() for path in extractor.state.rglob("*") if path.is_file())
    sent = repr([request.body for request in [*model.requests, *slack.requests]])
    assert "till" in sent
    assert secret not in printed + extractor.written() + sent
    assert secret.encode() not in stored


def test_transcript_text_stays_text(extractor):
    log(extractor, corrected("the [menu](menu.html) and <b>prices</b>"))
    extractor("run-once")
    (entry,) = entries(extractor)
    rendered = MarkdownIt().render(entry)
    assert "menu" in rendered
    assert "<a " not in rendered
    assert "<b>" not in rendered


def test_a_raw_hit_never_becomes_a_rule(shop):  # noqa: F811
    before = shop.contents()
    for day in (-4, -3, -2):
        shop.log(PNPM, day)
    shop.run()
    assert [rule["status"] for rule in shop.rules().values()] == ["proposed"]
    assert shop.contents() == before
    assert shop.given_at_start() == ""


def test_no_certainty_is_made_up(shop):  # noqa: F811
    shop.log(PNPM, -3)
    shop.log(PNPM, -2)
    shop.run()
    id = shop.add("Always use pnpm, not npm.")["id"]
    shop.log([("user", "Rename the helper."), ("assistant", "It is renamed.")], 2)
    shop.run()
    assert shop.rules()[id]["effect"]["verdict"] == "too_little_data"


def test_it_works_with_no_key_no_download_and_no_network(extractor):
    log(extractor)
    program = """
import sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("It went online.")
sys.addaudithook(refuse)
from extractor.cli import main
main()
"""
    subprocess.run([sys.executable, "-c", program, "run-once"], check=True, capture_output=True)
    assert len(entries(extractor)) == 1


def test_the_agent_is_never_the_worse_for_us(extractor, shop):  # noqa: F811
    shop.add("Sign every release.", "--block", "npm publish", agent="claude-code")
    assert not (shop.folder / "CLAUDE.md").exists()  # It would hide AGENTS.md from Claude Code.
    for path in extractor.state.glob("*.json"):
        path.write_bytes(b"\xff damaged")
    hook = ["sh", "-c", hook_command("claude-code", extractor.state)]
    done = subprocess.run(hook, input=b"{ no event", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_rule_holds_until_it_is_taken_back(extractor, shop):  # noqa: F811
    shop.git("switch", "-c", "rules")
    id = shop.add("Sign every release.", "--block", "npm publish")["id"]
    shop.commit()
    shop.git("switch", "main")
    shop.news()
    assert "Sign every release." in shop.denial("npm publish")
    assert "Sign every release." in shop.given_at_start()
    extractor("rules", "undo", id)
    assert shop.denial("npm publish") == ""
