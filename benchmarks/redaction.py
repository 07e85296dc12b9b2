"""How many invented secrets `redact` masks, and what it masks in real sessions.

    python -m benchmarks.redaction [LOGS] [--shapes FILE]

A secret counts as masked when no four characters of it in a row are left, both alone and inside a sentence.
With LOGS, each masked stretch of a human turn is printed with what stands around it, to be read.
"""

import argparse
import random
import re
import string
import time
from collections.abc import Iterator
from pathlib import Path

from extractor.sources import Log, Source, find_logs, read_log
from extractor.transcript.redaction import MASK, redact

SHAPES = Path(__file__).with_name("secrets.txt")
WORDS = ["marmalade", "otter", "violin", "quartz", "juniper", "walrus", "tundra", "biscuit", "falcon", "nutmeg"]
PRINTABLE = string.ascii_letters + string.digits + "!#$%&()*+,-./:;<=>?@[]^_{|}~"
FRAMES = ("{}", "No, I said {} for the local one.")
ALLOWS = {
    "digits": ["digits"],
    "odd": ["odd"],
    "word": ["word", "odd", "digits"],
    "any": ["any", "word", "odd", "digits"],
    "words": ["words", "any", "word", "odd", "digits"],
}


def invented(kind: str, chance: random.Random) -> str:
    return {
        "digits": str(chance.randrange(100_000, 100_000_000)),
        "odd": f"{chance.choice(WORDS).title()}{chance.randrange(10, 99)}{chance.choice(WORDS)[:3]}",
        "word": chance.choice(WORDS),
        "words": " ".join(chance.sample(WORDS, 4)),
        "any": "".join(chance.choices(PRINTABLE, k=chance.randrange(12, 50))),
    }[kind]


def cases(shapes: Path, rounds: int) -> Iterator[tuple[str, str, str]]:
    """Each shape, a text made from it, and the secret in that text."""
    chance = random.Random(0)
    for shape in shapes.read_text(encoding="utf-8").splitlines():
        if not shape.startswith("# "):
            before, mark, after = re.split("[‹›]", shape.replace("␤", "\n"))
            for kind in ALLOWS[mark] * rounds:
                for frame in FRAMES:
                    secret = invented(kind, chance)
                    yield shape, frame.format(before + secret + after), secret


def leaks(text: str, secret: str, masked: str) -> bool:
    pieces = (secret[at : at + 4] for at in range(len(secret) - 3))
    return any(masked.count(piece) > text.replace(secret, MASK).count(piece) for piece in pieces)


def score_shapes(shapes: Path) -> None:
    tried = list(cases(shapes, rounds=5))
    leaked = [(shape, text) for shape, text, secret in tried if leaks(text, secret, redact(text))]
    for text in dict(leaked).values():
        print(f"leaked: {text!r} as {redact(text)!r}")
    count = len({shape for shape, _, _ in tried})
    print(f"{len(leaked)} of {len(tried)} values leaked, in {len(dict(leaked))} of {count} shapes")


def read_masks(logs: Path) -> None:
    found = (log for log in find_logs(Source("benchmark", logs)) if isinstance(log, Log))
    turns = (turn for log in found for batch in read_log(log) for turn in batch.turns)
    texts = sorted({turn.text for turn in turns if turn.role == "user"})
    started = time.process_time()
    masked = [redact(text) for text in texts]
    seconds = time.process_time() - started
    changed = [(text, after) for text, after in zip(texts, masked, strict=True) if text != after]
    for _, after in changed:
        for mask in re.finditer(re.escape(MASK), after):
            print(repr(after[max(0, mask.start() - 60) : mask.end() + 30]))
    print(f"{len(changed)} of {len(texts)} distinct human turns changed, in {seconds:.2f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="?", type=Path)
    parser.add_argument("--shapes", type=Path, default=SHAPES)
    arguments = parser.parse_args()
    score_shapes(arguments.shapes)
    if arguments.logs:
        read_masks(arguments.logs.resolve())
