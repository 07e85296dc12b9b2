"""What is known about each working folder."""

from pathlib import Path

import msgspec

from extractor.store.database import Db, encoded, viewed
from extractor.transcript.projects import Facts, Projects
from extractor.transcript.turns import Session

# Where a store from before projects were remembered names its folders.
_OLD_SESSIONS = {"findings": "$.incident.session", "reminders": "$.session", "cursors": "$.tail[0].session"}


def load(db: Db) -> Projects:
    """Load the known folders. In a store that has none yet, they are worked out from the stored sessions."""
    rows = db.execute("SELECT folder, record FROM projects")
    projects = Projects({folder: msgspec.json.decode(record, type=Facts) for folder, record in rows})
    if not projects.known:
        for table, path in _OLD_SESSIONS.items():
            query = f"SELECT DISTINCT json_extract(record, ?) AS s FROM {table} WHERE json_valid(record) AND s NOT NULL"
            for (session,) in db.execute(query, (path,)):
                projects.place(msgspec.json.decode(session, type=Session))
    return projects


def remembered(state: Path) -> Projects:
    """Load the known folders, for a command that reads logs and keeps nothing."""
    with viewed(state) as db:
        return load(db)


def save(db: Db, projects: Projects) -> None:
    """Store the folders that are new or have changed."""
    rows = {(folder, encoded(facts)) for folder, facts in projects.known.items()}
    db.executemany("REPLACE INTO projects VALUES (?, ?)", rows - set(db.execute("SELECT folder, record FROM projects")))
