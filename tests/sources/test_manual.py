"""The examples in docs/agents.md work as printed."""

import re
import shutil
from pathlib import Path

from tests.logs import CORRECTED, START, write_jsonl

ROOT = Path(__file__).parents[2]


def examples(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs/agents.md").read_text())


def test_the_generic_example_gives_an_entry(extractor):
    (extractor.logs / "chat.jsonl").write_text(examples("json")[0])
    [finding] = extractor.json("run-once", "--since", "all")["findings"]
    assert (finding["agent"], finding["project"], finding["day"]) == ("generic", "bakery", "2026-03-10")


def test_an_agent_is_added_as_the_manual_says(extractor, home, tmp_path):
    checkout = tmp_path / "checkout"
    for folder in ("extractor", "notes_templates", "schedules"):
        shutil.copytree(ROOT / folder, checkout / folder)
    reader, agent, line = examples("python")
    (checkout / "extractor/sources/crumb.py").write_text(reader)
    (checkout / "extractor/agents/crumb.py").write_text(agent)
    homes = checkout / "extractor/homes.py"
    homes.write_text(homes.read_text().replace("HOMES = {\n", f"HOMES = {{\n{line}"))
    speakers = {"user": "human", "assistant": "agent", "tool": "oven"}
    lines = [
        {"crumb": speakers[role], "at": START.timestamp() + n, "says": text} for n, (role, text) in enumerate(CORRECTED)
    ]
    write_jsonl(home / ".crumb/s1.jsonl", lines)
    extractor.config.unlink()

    [finding] = extractor.json("run-once", "--since", "all", cwd=checkout, env={"PYTHONPATH": str(checkout)})[
        "findings"
    ]

    assert (finding["agent"], finding["evidence"][0]["line"]) == ("crumb", 4)
    rule = ["rules", "add", "Use rye.", "--everywhere", "--agent", "crumb", "--yes"]
    extractor(*rule, cwd=checkout, env={"PYTHONPATH": str(checkout)})
    assert "Use rye." in (home / ".crumb/AGENTS.md").read_text()
