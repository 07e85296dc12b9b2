from tests.servers import Chat, Claude


def test_the_demo_touches_nothing_of_the_users(extractor, tmp_path):
    with Claude() as claude, Chat("text", 4000) as slack:
        extractor("demo", "--folder", tmp_path / "demo", env=claude.env | {"EXTRACTOR_SLACK_WEBHOOK": slack.url})
    assert claude.requests == slack.requests == []
    assert not extractor.state.exists()


def test_the_demo_tells_the_whole_story(extractor, tmp_path):
    folder = tmp_path / "demo"
    result = extractor.json("demo", "--folder", folder)
    assert sorted(finding["status"] for finding in result["findings"]) == ["added"] * 4 + ["documented"]
    assert "[RULE]" in (folder / "notes/2026-03-02.md").read_text()
    assert len(list(folder.glob("notes/postmortems/*.md"))) == 1
    rules = (folder / "shop/AGENTS.md").read_text()
    assert "pnpm" in rules and "pull requests as drafts" in rules
    assert not any("drafts" in finding["summary"] for finding in result["findings"])
    guard_at_work = result["scenes"][-2]["text"]
    assert guard_at_work.count("it is stopped") == 1 and guard_at_work.endswith("again: it goes ahead.")
    assert "After: told on 0 of 4 days" in result["scenes"][-1]["text"]
    assert "pnpm" in (folder / "report.html").read_text()
    assert "not empty" in extractor("demo", "--folder", folder, code=2).stderr
