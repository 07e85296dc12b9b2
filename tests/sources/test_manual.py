"""The examples in docs/agents.md work as printed."""

import re
import shutil
from pathlib import Path

from tests.logs import CORRECTED, START, write_jsonl

ROOT = Path(__file__).parents[2]


def example(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs/agents.md").read_text())[1]


def test_the_generic_example_gives_an_entry(extractor):
    (extractor.logs / "chat.jsonl").write_text(example("json"))
    [finding] = extractor.json("run-once", "--since", "all")["findings"]
    assert (finding["agent"], finding["project"], finding["day"]) == ("generic", "bakery", "2026-03-10")


def test_an_agent_is_added_with_one_file_and_one_entry(extractor, home, tmp_path):
    checkout = tmp_path / "checkout"
    for folder in ("extractor", "notes_templates", "schedules"):
        shutil.copytree(ROOT / folder, checkout / folder)
    (checkout / "extractor/sources/crumb.py").write_text(example("python"))
    agents = checkout / "extractor/sources/agents.py"
    listed = agents.read_text().replace("    generic.FORMAT,", "    crumb.FORMAT, generic.FORMAT,")
    agents.write_text(f"from extractor.sources import crumb\n{listed}")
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
