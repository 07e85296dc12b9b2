"""Invented conversations for the tests of the whole pipeline, and a short way to log them."""

import time

from tests import logs

HOUR, DAY = 3600, 86_400

PNPM = [
    ("user", "Add a date picker."),
    ("assistant", "I installed the date picker with npm."),
    ("user", "No, that's wrong. Always use pnpm, not npm, in this repo."),
    ("assistant", "You're right, my mistake. I reinstalled it with pnpm."),
]
WIPED = [
    ("user", "Reset my local database."),
    ("assistant", "The database is reset."),
    ("user", "That's wrong, that was production! You deleted all the customer records."),
    ("assistant", "You're right, I ran the reset against production and deleted the customer records. I'm sorry."),
]
DOUBTED = [
    ("user", "Fix the oven timer."),
    ("assistant", "I changed the timer."),
    ("user", "Is the timer meant to beep twice?"),
    ("assistant", "Let me look at the timer."),
]


def corrected(subject):
    """A plain mistake about `subject`."""
    return [
        ("user", "Please take care of the next item."),
        ("assistant", "Done."),
        ("user", f"That's wrong, you forgot {subject}."),
        ("assistant", "You're right, my mistake."),
    ]


def log(extractor, conversation=logs.CORRECTED, session="s1", ago=HOUR, start=None, format="claude-code", **more):
    """Write a session that began `ago` seconds ago, or at `start`, and return its path."""
    return logs.write(format, extractor.logs, conversation, start or time.time() - ago, session=session, **more)


def entries(extractor):
    return [line for line in extractor.written().splitlines() if "<!-- lesson:" in line]


def note_of(extractor):
    (note,) = extractor.notes.glob("????-??-??.md")
    return note


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
