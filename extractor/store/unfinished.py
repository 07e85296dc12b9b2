"""Tells whether earlier runs and commands have left anything in the store for the stages to do.

Most runs find nothing new. They ask here, and so never load the judges, the notes or the lessons.
"""

import time

from extractor.store import cursors, notebooks, waiting
from extractor.store.database import Db

_FOR_ANY_RUN = (
    # Findings to write or to hand on.
    "findings WHERE status IN ('new', 'writing') OR (status IN ('added', 'documented') AND followed = 0)",
    # Reminders to file.
    "reminders WHERE filer = ''",
    # Lessons to vet or to propose.
    "lessons WHERE changed",
)
_FILED_BY_WORDS = "reminders WHERE filer = 'words' AND json_extract(record, '$.guidance') != ''"


def has_unfinished_work(db: Db, *, has_model: bool) -> bool:
    """Return whether any stage has work that does not come from a changed log."""
    now = time.time()
    if cursors.due(db, now) or notebooks.recently_created(db, now):
        return True
    if has_model and (waiting.count(db) or _has_any(db, _FILED_BY_WORDS)):
        return True
    return any(_has_any(db, rows) for rows in _FOR_ANY_RUN)


def _has_any(db: Db, rows: str) -> bool:
    return db.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchone() is not None
