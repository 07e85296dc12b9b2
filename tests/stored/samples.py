"""Putting what a release left back in place."""

import sqlite3
from contextlib import closing
from pathlib import Path


def unpack(sample, root, **values):
    """Copy `sample` into `root`, with each `@NAME@` filled in, and build its store from the dump."""
    for file in filter(Path.is_file, sample.rglob("*")):
        text = file.read_text()
        for name, value in (values | {"ROOT": root}).items():
            text = text.replace(f"@{name}@", str(value))
        copy = root / file.relative_to(sample)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
        copy.chmod(0o600)
    with closing(sqlite3.connect(root / "state/learning.db")) as db:
        db.executescript((root / "state/learning.sql").read_text())
