"""What the user has put off, and until when."""

from extractor.store.database import Db


def save(db: Db, item: str, until: float) -> None:
    db.execute("REPLACE INTO postponements VALUES (?, ?)", (item, until))


def every(db: Db) -> dict[str, float]:
    return dict(db.execute("SELECT item, until FROM postponements"))
