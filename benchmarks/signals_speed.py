"""How clustering grows with the number of hits, and reading with the length of hostile text.

python benchmarks/signals_speed.py
"""

import random
import time
from datetime import UTC, datetime

from extractor.signals.hits import Hit, clusters_of
from extractor.signals.kinds import signals_in
from extractor.signals.remarks import remarks_in
from extractor.transcript.incidents import Evidence
from extractor.transcript.turns import Session

HIT_COUNTS = (12_500, 25_000, 50_000, 100_000)
TEXT_LENGTHS = (20_000, 160_000)
HOSTILE = (
    *"a'\"“`/@\n\t ?我é",
    *("a ", "'a", "a.", "a/", "a_", "a: ", "[1", "(a) ", "1. ", "no, ", "f*", "```\n", "--- begin\n", "Bob said "),
    *("you are ", "fuck. ", "This is dogshit. ", "option a ", "friction low 1\n        "),
)


def invented_hits(count: int, vocabulary: int) -> list[Hit]:
    """All of one kind and with a word in common, so that every hit has neighbours to be compared with."""
    chance = random.Random(0)
    hits = []
    for number in range(count):
        topic = ("deploy", *(f"word{word}" for word in chance.sample(range(vocabulary), 7)))
        session = Session("generic", f"s{number // 20}", "/logs/s.jsonl", "shop")
        evidence = Evidence(session.path, number + 1, "user", " ".join(topic), 1e9 + number * 60)
        hits.append(Hit(session, str(number), "friction", "low", evidence, (), topic))
    return hits


def clustering_seconds(hits: list[Hit]) -> float:
    began = time.process_time()
    clusters_of(hits, lambda hit: datetime.fromtimestamp(hit.time, UTC).date())
    return time.process_time() - began


def reading_seconds(piece: str, length: int) -> float:
    """As the human's turn, and as the agent's messages around it."""
    text = piece * (length // len(piece))
    began = time.process_time()
    for turn in (text, "B", "yes, do"):
        signals_in(remarks_in(turn, ["ShitRat"]), text, text)
    return time.process_time() - began


def main() -> None:
    for vocabulary in (300, 30_000):
        seconds = (
            f"{count:,} hits {clustering_seconds(invented_hits(count, vocabulary)):.2f} s" for count in HIT_COUNTS
        )
        print(f"Clustering, {vocabulary:,} words:", ", ".join(seconds))
    remarks_in("Load the cues: é я 我.")
    for length in TEXT_LENGTHS:
        slowest, piece = max((reading_seconds(piece, length), piece) for piece in HOSTILE)
        print(f"Slowest of {len(HOSTILE)} hostile texts of {length:,} characters: {slowest:.2f} s ({piece!r} repeated)")


if __name__ == "__main__":
    main()
