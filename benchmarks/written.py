"""Measure how well a lesson is found in real instruction files, by words alone and with a model.

    python -m benchmarks.written WORK SET [--verbose]

SET holds lessons.jsonl, written.jsonl and instructions/. For WORK, see stand_in.py. Each history's files are laid out
as a project, and every repeated lesson is looked for in its labelled wording. A lesson that a file holds only in part
counts neither way.

The labels name few lines that say the opposite, so that is also tried on reversed lessons: WORK/reversed.jsonl has a
row {"id", "rule"} for each lesson that a file holds, reworded to ask for the contrary.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.stand_in import StandIn, rows
from extractor.lessons.instruction_files import Addressee, InstructionFiles
from extractor.lessons.written import matches_by_model, written_lines
from extractor.store.lessons import LessonRecord


def lay_out(source, folder, home):
    """Make a project with a history's instruction files under their real names, and return its root."""
    root = home / source["history"]
    (root / ".git").mkdir(parents=True)
    for name in source["files"]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes((folder / f"{source['history']}.{Path(name).name}.txt").read_bytes())
    for name in source["links"]:
        (root / name).symlink_to(source["files"][0])
    return root


def lines_for(model, root, wordings):
    """Return for each wording the lines that are found: by words alone, and with the model."""
    files, addressees = InstructionFiles(), [Addressee("claude-code", root)]
    found = []
    for wording, matches in zip(wordings, matches_by_model(model, files, root, wordings), strict=True):
        by_words = written_lines(files, addressees, wording, LessonRecord("-", ""))
        with_model = written_lines(files, addressees, wording, LessonRecord("-", "", matches=matches))
        found.append({"words": by_words, "model": with_model})
    return found


def line_that_holds(label):
    """Return the number of the line that held the lesson at the history's end, or None."""
    written = label["written"]
    return written["line"] if written and not written["until"] else None


def score(label, lines):
    same = [line for line in lines if line.kind != "opposite"]
    counts = Counter({"called opposed": int(len(same) < len(lines))})
    if line_that_holds(label):
        counts["written"] = 1
        counts["written, found"] = int(bool(same))
        counts["written, at the labelled line"] = int(any(line.passage.line == line_that_holds(label) for line in same))
    elif label["partly"] and label["partly"]["line"]:
        counts["partly written"] = 1
        counts["partly written, found"] = int(bool(same))
    else:
        counts["not written"] = 1
        counts["not written, called written"] = int(bool(same))
    return counts


def score_reversed(lines):
    kinds = {line.kind for line in lines}
    return {
        "reversed": 1,
        "reversed, called opposed": int("opposite" in kinds),
        "reversed, called written": int(bool(kinds - {"opposite"})),
    }


def measure(model, given, home):
    labels = {row["id"]: row for row in rows(given.set / "written.jsonl")}
    lessons = [row for row in rows(given.set / "lessons.jsonl") if row["id"] in labels]
    reversed_file = given.work / "reversed.jsonl"
    contraries = rows(reversed_file) if reversed_file.exists() else []
    totals = {"words": Counter(), "model": Counter()}
    for source in rows(given.set / "instructions" / "sources.jsonl"):
        root = lay_out(source, given.set / "instructions", home)
        for asked in (lessons, contraries):
            own = [row for row in asked if row["id"].rpartition("-")[0] == source["history"]]
            for row, found in zip(own, lines_for(model, root, [row["rule"] for row in own]), strict=True):
                for way, lines in found.items():
                    totals[way].update(score(labels[row["id"]], lines) if asked is lessons else score_reversed(lines))
                    if given.verbose and lines:
                        print(f"{row['id']} ({way}): {row['rule']}", *(line.describe() for line in lines), sep="\n  ")
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("set", type=Path)
    parser.add_argument("--verbose", action="store_true", help="show each line that is found")
    given = parser.parse_args()

    model = StandIn(given.work)
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()  # So that none of your own instruction files is read.
        os.environ["HOME"] = home
        totals = measure(model, given, Path(home))
    missing = model.write_todo()
    print(f"{missing} requests to answer" if missing else json.dumps(totals, indent=1))


if __name__ == "__main__":
    main()
