"""Checks on the rules in each run. While no rule and no instruction file has changed, that takes a few `stat` calls."""

import json
import os
import zlib
from pathlib import Path

from extractor.hook import FOLDERS_FILE, RULES_FILE
from extractor.private_files import write_private
from extractor.settings import Settings
from extractor.store.database import Db

SEEN_FILE = "rules-seen.json"


def check_rules(db: Db, settings: Settings, *, dry_run: bool = False) -> None:
    """Follow each rule to its line, add the news of any that went missing or ended, and bring the hook up to date."""
    seen_file = settings.state / SEEN_FILE
    if _is_as_seen(seen_file, _digest_of_store(db, settings)):
        return
    from extractor.rules.follow import follow_rules  # It loads what a quiet run does without.

    noted = str(settings.state / FOLDERS_FILE)
    stamps = {noted: stamp_of(noted)}
    stamps |= follow_rules(db, settings, publishes=not dry_run)
    if not dry_run:
        published = str(settings.state / RULES_FILE)
        stamps[published] = stamp_of(published)
        write_private(seen_file, json.dumps({"store": _digest_of_store(db, settings), "files": stamps}).encode())
    db.commit()


def stamp_of(path: str) -> list[int]:
    """Return numbers that change whenever the file does, and none if it is not there."""
    try:
        facts = os.stat(path)  # noqa: PTH116 (there may be thousands, and pathlib doubles the time)
    except (OSError, ValueError):
        return []
    return [facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def _digest_of_store(db: Db, settings: Settings) -> int:
    """Sum up all that the result depends on, apart from files."""
    rows = db.execute("SELECT * FROM rules UNION ALL SELECT * FROM projects ORDER BY 1").fetchall()
    return zlib.crc32(repr([rows, sorted(settings.secrets), settings.config.exclude_projects]).encode())


def _is_as_seen(seen_file: Path, store: int) -> bool:
    try:
        seen = json.loads(seen_file.read_bytes())
        return seen["store"] == store and all(stamp_of(path) == stamp for path, stamp in seen["files"].items())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
