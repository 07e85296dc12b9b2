"""Fills the shapes of `shapes.txt` with invented secrets."""

import random
import re
import string
from pathlib import Path

from extractor.transcript.redaction import MASK

SHAPES = Path(__file__).with_name("shapes.txt")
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


def invented(kind, chance):
    return {
        "digits": str(chance.randrange(100_000, 100_000_000)),
        "odd": f"{chance.choice(WORDS).title()}{chance.randrange(10, 99)}{chance.choice(WORDS)[:3]}",
        "word": chance.choice(WORDS),
        "words": " ".join(chance.sample(WORDS, 4)),
        "any": "".join(chance.choices(PRINTABLE, k=chance.randrange(12, 50))),
    }[kind]


def filled_shapes():
    """Yield texts made from each shape, alone and inside a sentence, each with the secret in it."""
    chance = random.Random(0)
    for shape in SHAPES.read_text(encoding="utf-8").splitlines():
        if not shape.startswith("# "):
            before, mark, after = re.split("[‹›]", shape.replace("␤", "\n"))
            for kind in ALLOWS[mark]:
                for frame in FRAMES:
                    secret = invented(kind, chance)
                    yield frame.format(before + secret + after), secret


def leaks(text, secret, masked):
    """Tell whether four characters of the secret in a row are left."""
    pieces = (secret[at : at + 4] for at in range(len(secret) - 3))
    return any(masked.count(piece) > text.replace(secret, MASK).count(piece) for piece in pieces)
