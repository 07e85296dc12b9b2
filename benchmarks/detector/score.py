"""Estimate how the offline judge does on people it was not trained on.

    python -m benchmarks.detector.score DATA

No session is judged by weights that saw its owner. An entry is charged to its first exchange that is not labelled
unclear; precision is incidents found over those plus noisy entries.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.detector.corpus import EVERYDAY, Labelled, held_out, invented, labelled_sessions, row_at
from benchmarks.detector.train import Example, examples_in, fit
from extractor.judges.offline import OfflineJudge
from extractor.judges.offline.verdict import Weights
from extractor.transcript.incidents import Incident

FOLDS = 10


@dataclass
class Tally:
    written: Counter = field(default_factory=Counter)  # Entries for each labelled incident.
    possible: set[str] = field(default_factory=set)
    significant: set[str] = field(default_factory=set)
    counts: Counter = field(default_factory=Counter)

    def add(self, session: Labelled, incidents: list[Incident]) -> None:
        for parts in entries_of(incidents):
            rows = (row_at(session.all_rows, quote.line) for part in parts for quote in part.evidence)
            row = next((row for row in rows if row["label"] != "unclear"), None)
            name = row and row.get("incident")
            if not parts[0].sure:
                self.counts["possible"] += 1
                self.possible.add(name)
                continue
            if name:
                self.written[name] += 1
            elif row:
                self.counts["noise"] += 1
            if any(part.significant for part in parts):
                self.counts["significant"] += 1
                self.significant.add(name)


def entries_of(incidents: list[Incident]) -> list[list[Incident]]:
    """An incident that goes on about an earlier one joins its entry, as in the store."""
    entries, by_exchange = [], {}
    for incident in incidents:
        if len(incident.exchanges) == 1 or incident.exchanges[0] not in by_exchange:
            entries.append([])
            by_exchange[incident.exchanges[0]] = entries[-1]
        parts = by_exchange[incident.exchanges[0]]
        parts.append(incident)
        by_exchange |= dict.fromkeys(incident.exchanges, parts)
    return entries


def fold_models(sessions: list[Labelled], examples: list[Example]) -> dict[str, Weights]:
    """For each owner of `sessions`, a model that saw only the other folds of them."""
    sizes = Counter(session.owner for session in sessions for _ in session.all_rows)
    owners = [owner for owner, _ in sizes.most_common()]
    models = {}
    for fold in range(FOLDS):
        unseen = owners[fold::FOLDS]
        seen = {"", *owners}.difference(unseen)
        models |= dict.fromkeys(unseen, fit([example for example in examples if example.owner in seen]))
    return models


def report(title: str, sessions: list[Labelled], models: dict[str, Weights]) -> None:
    rows = [row for session in sessions for row in session.all_rows]
    incidents = {row["incident"] for row in rows if row["label"] == "mistake"}
    grave = {row["incident"] for row in rows if row.get("significant")}
    print(f"{title}: {len(models)} owners, {len(rows):,} exchanges, {len(incidents)} incidents")
    for strict in (False, True):
        tally = Tally()
        for session in sessions:
            tally.add(session, OfflineJudge(strict, weights=models[session.owner]).judge(session.exchanges))
        found, counts = len(tally.written), tally.counts
        precision, recall = found / (found + counts["noise"]), found / len(incidents)
        held = len(incidents & {*tally.written, *tally.possible}) / len(incidents)
        print(
            f"  {'strict ' if strict else 'default'} precision {precision:.2f} ({found}/{found + counts['noise']})"
            f"  recall {recall:.2f}  F1 {2 * precision * recall / (precision + recall):.2f}"
            f"  duplicates {tally.written.total() - found}  with {counts['possible']} possible {held:.2f}"
            f"  significant {len(grave & tally.significant)} of {len(grave)}"
            f" and {counts['significant'] - len(grave & tally.significant)} others"
        )


def report_everyday() -> None:
    """Score the invented everyday talk. Cues were written with it in view, so it only shows when one breaks."""
    cases = invented(EVERYDAY)
    right = [is_mistake == any(found.sure for found in OfflineJudge().judge(talk)) for is_mistake, talk in cases]
    print(f"Invented everyday talk: {sum(right)} of {len(right)} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of sets, each with sessions/, labels.jsonl and sources.tsv")
    parser.add_argument("--tuning", action="store_true", help="leave the held-out owners out, as when writing cues")
    arguments = parser.parse_args()
    sessions = labelled_sessions(arguments.data)
    examples, unread = examples_in(sessions), held_out(sessions)
    tuned_on = [session for session in sessions if session.owner not in unread]
    report("Cross-validated, owners read for cues", tuned_on, fold_models(tuned_on, examples))
    if not arguments.tuning:
        model = fit([example for example in examples if example.owner not in unread])
        report("Held out", [session for session in sessions if session.owner in unread], dict.fromkeys(unread, model))
        report("Cross-validated, all owners", sessions, fold_models(sessions, examples))
    report_everyday()
    judge, began = OfflineJudge(), time.process_time()
    for session in sessions:
        judge.judge(session.exchanges)
    exchanges = sum(len(session.exchanges) for session in sessions)
    print(f"{(time.process_time() - began) / exchanges * 1000:.2f} ms of CPU for each exchange")


if __name__ == "__main__":
    main()
