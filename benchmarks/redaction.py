"""Measures how many secrets get past redaction, and shows what it masks in real sessions.

    python -m benchmarks.redaction [--secrets FILE] [--logs FOLDER]

Each line of FILE is a JSON object with a `text` and the `secret` in it. A secret has leaked if six of its characters
in a row are left, whether the text stands alone or inside a complaint. With FOLDER, each mask in a human turn is
printed with what stands around it, to be read.
"""

import argparse
import json
import re
import time
from pathlib import Path

from extractor.sources.agents import read_log
from extractor.sources.logs import Log, Source
from extractor.sources.walk import find_logs
from extractor.transcript.redaction import MASK, redact

FRAMES = ("{}", "That's wrong, I said {} for the local one.")
PIECE = 6


def has_leaked(text: str, secret: str) -> bool:
    length = min(PIECE, len(secret))
    pieces = {secret[at : at + length] for at in range(len(secret) - length + 1)}
    telling = [piece for piece in pieces if piece not in text.replace(secret, MASK)]
    return any(piece in redact(frame.format(text)) for frame in FRAMES for piece in telling)


def score_secrets(path: Path, show_errors: bool) -> None:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    leaked = [row["text"] for row in rows if has_leaked(row["text"], row["secret"])]
    if show_errors:
        for text in leaked:
            print(f"leaked: {redact(text)!r}")
    print(f"{len(leaked)} of {len(rows)} secrets leaked")


def show_masks(logs: Path) -> None:
    found = (log for log in find_logs(Source("benchmark", logs)) if isinstance(log, Log))
    turns = (turn for log in found for batch in read_log(log) for turn in batch.turns)
    texts = sorted({turn.text for turn in turns if turn.role == "user"})
    started = time.process_time()
    masked = [redact(text) for text in texts]
    seconds = time.process_time() - started
    changed = [after for text, after in zip(texts, masked, strict=True) if text != after]
    for after in changed:
        for mask in re.finditer(re.escape(MASK), after):
            print(repr(after[max(0, mask.start() - 60) : mask.end() + 30]))
    print(f"{len(changed)} of {len(texts)} distinct human turns changed, in {seconds:.2f} s of processor time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--secrets", type=Path)
    parser.add_argument("--logs", type=Path)
    parser.add_argument("--errors", action="store_true", help="show the texts that leaked")
    arguments = parser.parse_args()
    if arguments.secrets:
        score_secrets(arguments.secrets, arguments.errors)
    if arguments.logs:
        show_masks(arguments.logs.resolve())
