"""The labelled sessions, read by the product's own readers, and the invented exchanges."""

import csv
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from extractor.sources.agents import read_log
from extractor.sources.logs import Log, Source
from extractor.sources.walk import find_logs
from extractor.transcript.turns import Exchange, Session, Turn, exchanges_of

INVENTED = Path(__file__).with_name("invented.txt")
EVERYDAY = Path(__file__).with_name("everyday.txt")
UNLABELLED = {"label": "none"}


@dataclass
class Labelled:
    """One session, with a row of `labels.jsonl` for each exchange that the readers find in it."""

    owner: str
    exchanges: list[Exchange]
    rows: list[dict]
    all_rows: list[dict]  # With those that no exchange falls in, which count as missed.


def labelled_sessions(data: Path) -> list[Labelled]:
    sets = sorted(labels.parent for labels in data.resolve().glob("*/labels.jsonl"))
    if not sets:
        raise SystemExit(f"No folder in {data} holds labels.jsonl.")
    return [session for folder in sets for session in _sessions_in(folder)]


def held_out(sessions: list[Labelled]) -> set[str]:
    """Every third owner by number of exchanges, from the second on. Never read their sessions to write a cue."""
    sizes = Counter(session.owner for session in sessions for _ in session.all_rows)
    return set(sorted(sizes, key=lambda owner: (-sizes[owner], owner))[1::3])


def _sessions_in(folder: Path) -> list[Labelled]:
    with (folder / "sources.tsv").open(encoding="utf-8") as file:
        owners = {row["file"]: row["repo"].partition("/")[0] for row in csv.DictReader(file, delimiter="\t")}
    by_path = defaultdict(list)
    for row in map(json.loads, (folder / "labels.jsonl").read_bytes().splitlines()):
        by_path[row["path"]].append(row)
    sessions = []
    for path, rows in sorted(by_path.items()):
        exchanges = _exchanges_in(folder / "sessions" / path)
        sessions.append(Labelled(owners[path], exchanges, [row_at(rows, each.human.line) for each in exchanges], rows))
    return sessions


def row_at(rows: list[dict], line: int) -> dict:
    return next((row for row in rows if row["start"] <= line <= row["end"]), UNLABELLED)


def _exchanges_in(path: Path) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for log in find_logs(Source("benchmark", path)):
        if not isinstance(log, Log):
            raise log
        for batch in read_log(log):
            exchanges = exchanges_of(batch.session, batch.turns, exchanges)
    return exchanges


def invented(path: Path) -> list[tuple[bool, list[Exchange]]]:
    """For each line of a file like `invented.txt`, whether its last exchange shows a mistake, and its exchanges."""
    session = Session("invented", path.stem, str(path), path.stem)
    found = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        if line.startswith(("+", "-")):
            sign, before, human, reply = (part.strip() for part in line.split("|"))
            said = [("user", ""), ("assistant", before)] if before else []
            said += [("user", human), *([("assistant", reply)] if reply else [])]
            turns = [Turn(role, text, at, number, f"{number}.{at}") for at, (role, text) in enumerate(said)]
            found.append((sign == "+", exchanges_of(session, turns)))
    return found
