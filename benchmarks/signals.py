"""Precision and recall of `extractor signals` on labelled sessions.

    python benchmarks/signals.py DATA [--state DIR]

DATA holds one folder per set, each with `sessions/`, `labels.jsonl` and `sources.tsv`. Owners are ranked by their
number of exchanges, and every third one, from the second on, is held out: never read their sessions to write a cue.
With the state folder of a run over the same sessions, what that run stored counts too.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

LABELLED_KINDS = ("friction", "preference", "decision", "praise")


@dataclass
class Labelled:
    """One exchange: what the labels say, and what the command found."""

    owner: str
    lines: range
    signals: list[str]
    maybe: list[str]
    found: set[str] = field(default_factory=set)


def hits_in(sessions: Path, state: Path | None) -> list[dict]:
    command = [sys.executable, "-m", "extractor", "signals", "--logs", str(sessions), "--since", "all", "--json"]
    if state:
        command += ["--state", str(state.resolve())]
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.run(command, env={"HOME": home}, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output)["result"]["hits"]


def exchanges_in(folder: Path, state: Path | None) -> list[Labelled]:
    with (folder / "sources.tsv").open(encoding="utf-8") as file:
        owners = {row["file"]: row["repo"].partition("/")[0] for row in csv.DictReader(file, delimiter="\t")}
    by_path = defaultdict(list)
    for row in map(json.loads, (folder / "labels.jsonl").read_bytes().splitlines()):
        lines = range(row["start"], row["end"] + 1)
        exchange = Labelled(owners[row["path"]], lines, row.get("signals", []), row.get("maybe_signals", []))
        by_path[folder / "sessions" / row["path"]].append(exchange)
    for hit in hits_in(folder / "sessions", state):
        for exchange in by_path[Path(hit["path"])]:
            if hit["line"] in exchange.lines:
                exchange.found.add(hit["kind"])
    return [exchange for exchanges in by_path.values() for exchange in exchanges]


def report(title: str, exchanges: list[Labelled]) -> None:
    print(f"{title}: {len({exchange.owner for exchange in exchanges})} owners, {len(exchanges):,} exchanges")
    for kind in LABELLED_KINDS:
        scored = [exchange for exchange in exchanges if kind not in exchange.maybe]
        found = sum(kind in exchange.found for exchange in scored)
        labelled = sum(kind in exchange.signals for exchange in scored)
        right = sum(kind in exchange.found and kind in exchange.signals for exchange in scored)
        print(f"  {kind:<11} precision {share(right, found):<15} recall {share(right, labelled)}")


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--state", type=Path)
    arguments = parser.parse_args()
    sets = sorted(labels.parent for labels in arguments.data.resolve().glob("*/labels.jsonl"))
    if not sets:
        parser.error("no folder in it holds labels.jsonl")
    exchanges = [exchange for folder in sets for exchange in exchanges_in(folder, arguments.state)]
    sizes = Counter(exchange.owner for exchange in exchanges)
    held_out = set(sorted(sizes, key=lambda owner: (-sizes[owner], owner))[1::3])
    report("Held out", [exchange for exchange in exchanges if exchange.owner in held_out])
    report("All", exchanges)
    report("Tuned on", [exchange for exchange in exchanges if exchange.owner not in held_out])


if __name__ == "__main__":
    main()
