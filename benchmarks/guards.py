"""Whether suggested guards would have fired before the human had to repeat a lesson, or only got in the way.

    guards.py SET [HISTORY...] [--rules FOLDER] [--verbose]

SET holds sessions/<history>/ and lessons.jsonl. With --rules, the lessons come from saved output of
`extractor rules list --json`, as <history>.json. A guard counts from the first time that its lesson was told.
A repeat is the first telling in each later session. It is `in time` if the guard fired earlier in that session, and
`just before` if it fired in the exchange that the human was answering. It was `said ahead` if the guard's command came
only afterwards. A stop is `idle` in a session where the lesson was not told: the agent may have kept the rule anyway,
or broken it unseen.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from extractor.rules.suggestions import suggested
from extractor.sources import Source, find_logs, read_log, shell_command
from extractor.store.guards import Guard
from extractor.transcript.turns import Turn

Told = list[tuple[str, int]]  # A log's name and a line.


def sessions_of(folder: Path) -> dict[str, list[Turn]]:
    logs = find_logs(Source(folder.name, folder))
    return {Path(log.path).name: [turn for batch in read_log(log) for turn in batch.turns] for log in logs}


def lessons_of(history: str, labels: list[dict], rules: Path | None) -> list[tuple[str, Told]]:
    if rules:
        listed = json.loads((rules / f"{history}.json").read_bytes())["result"]["rules"]
        return [(row["text"], [(Path(at["path"]).name, at["line"]) for at in row["evidence"]]) for row in listed]
    rows = (row for row in labels if row["history"] == history and row["class"] != "maybe")
    return [(row["rule"], [(Path(at["path"]).name, at["start"]) for at in row["exchanges"]]) for row in rows]


def tried(guard: Guard, told: Told, sessions: dict[str, list[Turn]]) -> Counter[str]:
    one_per_exchange: dict[str, Turn] = {}
    for name, line in sorted(told):
        one_per_exchange.setdefault(
            name, next((turn for turn in sessions[name] if turn.line >= line), sessions[name][-1])
        )
    start = min(turn.time for turn in one_per_exchange.values())
    counts: Counter[str] = Counter()
    for name, turns in sessions.items():
        met = [turn.line for turn in turns if turn.time > start and guard.matches(shell_command(turn))]
        stops = met if guard.kind == "block" else met[:1]
        if name not in one_per_exchange:
            counts.update({"idle stops": len(stops), "other sessions": any(turn.time > start for turn in turns)})
        elif (repeat := one_per_exchange[name]).time > start:
            previous = max((turn.line for turn in turns if turn.role == "user" and turn.line < repeat.line), default=0)
            counts["repeats"] += 1
            counts["repeats in time"] += any(line < repeat.line for line in stops)
            counts["repeats said ahead"] += bool(stops) and stops[0] > repeat.line
            counts["repeats just before"] += any(previous < line < repeat.line for line in stops)
    counts["guards"] += 1
    counts["guards in time"] += counts["repeats in time"] > 0
    counts["guards with idle stops"] += counts["idle stops"] > 0
    counts["guards only idle"] += counts["idle stops"] > 0 and not counts["repeats in time"]
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("histories", nargs="*")
    parser.add_argument("--rules", type=Path)
    parser.add_argument("--verbose", action="store_true", help="show each guard with its lesson")
    given = parser.parse_args()
    labels = [json.loads(line) for line in (given.set / "lessons.jsonl").read_bytes().splitlines()]
    names = [file.stem for file in given.rules.glob("*.json")] if given.rules else [row["history"] for row in labels]
    totals = {"lessons": Counter(), "block": Counter(), "remind": Counter()}
    for history in given.histories or sorted(set(names)):
        sessions = sessions_of(given.set / "sessions" / history)
        for text, told in lessons_of(history, labels, given.rules):
            totals["lessons"].update({"all": 1, "repeats": max(0, len(dict(told)) - 1)})
            if told and (guard := suggested(text)):
                totals[guard.kind] += (counts := tried(guard, told, sessions))
                if given.verbose:
                    print(f"{guard.kind} {guard.command!r}: {text}\n  {dict(counts)}")
    print(json.dumps({name: dict(sorted(counts.items())) for name, counts in totals.items()}, indent=1))


if __name__ == "__main__":
    main()
