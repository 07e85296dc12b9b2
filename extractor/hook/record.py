"""What the hook remembers: a small record for each session, and how often each guard has stopped an agent.

A record names rules and kinds of action. It never holds the text of a command.
"""

import fcntl
import json
import os
import time

from extractor.hook.guard import CERTAIN, Actions, confirmed, without_call
from extractor.hook.language import UNLESS_EDITED, UNLESS_RAN

SESSIONS_FOLDER = "guard-sessions"
STOPS_FOLDER = "guard-stops"  # One file for each rule and session, named RULE.SESSION, with a byte for each stop.
KEPT_DAYS = 14

# An agent's habits: the events that some versions of it send, and others do not.
CONFIRMS_EDITS = "confirms-edits"  # Without it, each of its edits is counted as made.
TELLS_OF_STARTS = "tells-of-starts"

_EARLIER_SESSIONS = "earlier"
_MOST_DELIVERIES = 50
_LARGE_PRIME = 1_000_000_007


def number_of(text: str) -> int:
    """Return a short number that stands for `text`. It is never 0, which is `CERTAIN`."""
    return int.from_bytes(text.encode(errors="replace")) % _LARGE_PRIME + 1


class Record:
    """One session's record. It is locked from `load` to `save`, since an agent calls tools in parallel.

    Where the past is not known, the agent is taken to have done all that any guard asks for.
    """

    def __init__(self, state: str, session: str) -> None:
        self._state = state
        self._path = os.path.join(state, SESSIONS_FOLDER, session) if session else ""
        self._file: int | None = None
        self._actions: dict[str, Actions] = {}
        self._deliveries: dict[str, str] = {}
        self._assumed: list[str] = []  # The kinds of action that may have been done unseen.
        self.folders: list[str] = []  # The checkouts in which files were edited.
        self.has_seen_edits = False

    def load(self, may_be_new: bool) -> None:
        """Open the record. `may_be_new` says that a missing one means a session which has done nothing yet."""
        try:
            for folder in (self._state, os.path.dirname(self._path)):
                os.makedirs(folder, mode=0o700, exist_ok=True)
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._file, fcntl.LOCK_EX)
            stored = os.read(self._file, os.fstat(self._file).st_size)
            if stored or not may_be_new:
                self._decode(stored)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            self._assumed = [UNLESS_RAN, UNLESS_EDITED]

    def _decode(self, stored: bytes) -> None:
        fields = json.loads(stored)
        self._actions = {
            guard: [(kind, call) for kind, call in actions] for guard, actions in fields["actions"].items()
        }
        self._deliveries = dict(fields["deliveries"])
        self._assumed = list(fields["assumed"])
        self.folders = list(fields["folders"])
        self.has_seen_edits = bool(fields["has_seen_edits"])

    def save(self) -> None:
        """Write the record and unlock it. One that cannot be written is emptied, and not left out of date."""
        if self._file is None:
            return
        fields = {
            "actions": self._actions,
            "deliveries": self._deliveries,
            "assumed": self._assumed,
            "folders": self.folders,
            "has_seen_edits": self.has_seen_edits,
        }
        data = json.dumps(fields).encode()
        try:
            os.ftruncate(self._file, os.pwrite(self._file, data, 0))
        except OSError:
            os.ftruncate(self._file, 0)
        finally:
            os.close(self._file)
            self._file = None

    def actions_for(self, guard: str) -> Actions:
        if guard in self._actions:
            return self._actions[guard]
        return [(kind, CERTAIN) for kind in self._assumed]

    def set_actions(self, guard: str, actions: Actions) -> None:
        if actions != self.actions_for(guard):
            self._actions[guard] = actions

    def take_back(self, calls: list[int]) -> None:
        """Forget what these tool calls were thought to have done, since they failed."""
        if not calls:
            return
        known = {call for actions in self._actions.values() for _, call in actions}
        for call in known.intersection(calls):
            self._actions = {guard: without_call(actions, call) for guard, actions in self._actions.items()}

    def confirm(self, call: int) -> None:
        """Note that a tool call has succeeded, so that nothing takes back what it did."""
        self._actions = {guard: confirmed(actions, call) for guard, actions in self._actions.items()}

    def note_habit(self, agent: str, habit: str) -> None:
        """Remember, for all of an agent's sessions, that it sends us a kind of event."""
        try:
            with open(self._file_for(agent, habit), "wb"):
                pass
        except OSError:
            return  # The event must still be answered.

    def has_habit(self, agent: str, habit: str) -> bool:
        """Tell whether an agent has sent us that kind of event lately."""
        return os.path.exists(self._file_for(agent, habit))

    def _file_for(self, agent: str, habit: str) -> str:
        return os.path.join(self._state, SESSIONS_FOLDER, f"{agent}.{habit}")

    def is_second_delivery(self, event: str, route: str) -> bool:
        """Tell whether this event has come already, through the hooks in another agent's settings."""
        first_route = self._deliveries.setdefault(str(number_of(event)), route)
        if len(self._deliveries) > _MOST_DELIVERIES:
            del self._deliveries[next(iter(self._deliveries))]
        return first_route != route


def count_stop(state: str, rule: str, session: str, *, only_first: bool) -> bool:
    """Count a stop, and return whether that worked. With `only_first`, it works once for a rule and a session."""
    name = f"{''.join(filter(str.isalnum, rule))}.{session}"
    try:
        os.makedirs(os.path.join(state, STOPS_FOLDER), mode=0o700, exist_ok=True)
        with open(os.path.join(state, STOPS_FOLDER, name), "xb" if only_first else "ab") as file:
            file.write(b".")
    except OSError:
        return False
    return True


def clean_up(state: str) -> None:
    """Delete the records of sessions that have long been quiet, and add their stops to one file for each rule."""
    oldest = time.time() - KEPT_DAYS * 86_400
    try:
        for file in _older_files(os.path.join(state, SESSIONS_FOLDER), oldest):
            os.unlink(file.path)
        for file in _older_files(os.path.join(state, STOPS_FOLDER), oldest):
            rule, _, session = file.path.rpartition(".")
            if session != _EARLIER_SESSIONS:
                os.unlink(file.path)  # This comes first, so that of two processes only one goes on to count it.
                with open(f"{rule}.{_EARLIER_SESSIONS}", "ab") as total:
                    total.write(b"." * file.stat().st_size)
    except OSError:
        return  # The next session tries again.


def _older_files(folder: str, oldest: float) -> list[os.DirEntry[str]]:
    if not os.path.isdir(folder):
        return []
    return [file for file in os.scandir(folder) if file.stat().st_mtime < oldest]
