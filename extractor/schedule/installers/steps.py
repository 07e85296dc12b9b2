"""The steps of an install, which can be shown as well as carried out, and what a service manager has to offer."""

import shlex
import subprocess
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.private_files import write_private
from extractor.schedule.installers.timetable import Timetable
from extractor.transcript.text import clip, one_line

_PATIENCE = 60
_RETRY_PAUSE = 0.5


class Write(Struct):
    """The step that writes a file."""

    path: Path
    text: str
    private: bool = False
    masked: str = ""  # What to show in place of the text.

    @property
    def shown(self) -> str:
        return self.masked or self.text

    def carry_out(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_private(self.path, self.text.encode())
        if not self.private:
            self.path.chmod(0o644)


class Remove(Struct):
    """The step that deletes a file."""

    path: Path

    def carry_out(self) -> None:
        self.path.unlink(missing_ok=True)


class Run(Struct):
    """The step that runs a command of the service manager."""

    command: list[str]
    may_fail: bool = False
    tries: int = 1

    def carry_out(self) -> None:
        result = run_briefly(self.command)
        for _ in range(self.tries - 1):
            if result.ok:
                break
            time.sleep(_RETRY_PAUSE)
            result = run_briefly(self.command)
        if not (result.ok or self.may_fail):
            fix = "Mend what it reports and run this command again, which is safe."
            raise ExtractorError("timer", f"`{shlex.join(self.command)}` failed: {result.text}.", fix)


Step = Write | Remove | Run


class CommandResult(Struct):
    ok: bool
    text: str  # What the program printed, or why it failed.


def run_briefly(command: list[str], environment: dict[str, str] | None = None) -> CommandResult:
    """Run a command that should end at once, and say how it went. Nothing is raised."""
    try:
        done = subprocess.run(
            command, env=environment, input="", capture_output=True, text=True, errors="replace", timeout=_PATIENCE
        )
    except OSError as error:
        return CommandResult(False, f"{command[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return CommandResult(False, f"{command[0]} gave no answer in {_PATIENCE} s")
    if done.returncode:
        return CommandResult(False, clip(one_line(done.stderr), 300).rstrip(".") or f"exit code {done.returncode}")
    return CommandResult(True, done.stdout.strip())


class Timer(Struct):
    """The scheduled job, as it stands in the service manager's files."""

    command: list[str]
    times: Sequence[object]  # In the service manager's own notation.
    time_limit: float  # Seconds until the service manager ends a run.

    @property
    def flags(self) -> list[tuple[str, str]]:
        """The name and value of each flag of the command."""
        return [(word.removeprefix("--"), value) for word, value in pairwise(self.command) if word.startswith("--")]

    def flag(self, name: str) -> str:
        return dict(self.flags).get(name, "")

    @property
    def private_file(self) -> Path:
        """The file that holds its variables."""
        return Path(self.flag("environment"))


class Platform(Protocol):
    """A service manager. Each one is a module of this shape."""

    NAME: str
    NAMES_ZONES: bool  # Whether a timer can follow another clock than the machine's.

    def files(self) -> list[Path]:
        """List where the units are, or would be."""

    def times(self, timetable: Timetable) -> Sequence[object]:
        """Write the times in its own notation. Raises UsageError if they cannot be expressed."""

    def installing(self, timer: Timer, health: list[str]) -> list[Step]:
        """List the steps that write the units, switch them on and start the first run."""

    def uninstalling(self) -> list[Step]:
        """List the steps that switch the units off and remove them."""

    def read(self) -> Timer:
        """Read the timer back. Raises OSError, ValueError or LookupError if its files are missing or damaged."""

    def out_of_reach(self) -> str:
        """Say why the service manager cannot be used, or nothing."""

    def switched_off(self) -> list[str]:
        """Name the timers that will not fire."""

    def advice(self, *, dry_run: bool) -> list[ExtractorError]:
        """List what may still keep the job from working, and what the user can do about it."""
