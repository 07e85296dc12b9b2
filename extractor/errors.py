"""The one kind of error that a user sees."""

import errno
from pathlib import Path
from typing import Self

from msgspec import Struct


class Problem(Struct, frozen=True):
    """What went wrong and what to do about it. It is raised inside an ExtractorError, or kept as a warning."""

    code: str
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


class ExtractorError(Exception):
    """Raised for anything that the user can act on."""

    exit_code = 1

    def __init__(self, code: str, message: str, fix: str) -> None:
        super().__init__(code, message, fix)
        self.problem = Problem(code, message, fix)

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Make an error of this kind from a warning, or from the problem of another error."""
        return cls(problem.code, problem.message, problem.fix)

    @property
    def code(self) -> str:
        return self.problem.code

    @property
    def message(self) -> str:
        return self.problem.message

    @property
    def fix(self) -> str:
        return self.problem.fix

    def __str__(self) -> str:
        return str(self.problem)


class UsageError(ExtractorError):
    """A flag, an argument or a setting is wrong."""

    exit_code = 2


def how_to_allow(folder: Path) -> str:
    """Say how to get the right to write in a folder, which an agent's sandbox often withholds."""
    return (
        f"Check that {folder} is yours to write. In an agent's sandbox, approve running this command outside it, or "
        "allow that folder: with `--add-dir` in Codex, `sandbox.filesystem.allowWrite` in Claude Code's settings, or "
        "`--include-directories` in Gemini CLI."
    )


def explained(error: Exception) -> ExtractorError:
    """Put any exception into words that a user can act on."""
    if isinstance(error, ExtractorError):
        return error
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        fix = "Check the path, its permissions and the free space on the disk, then try again."
        if error.errno in (errno.EROFS, errno.EPERM) and error.filename:
            fix = how_to_allow(Path(error.filename).parent)
        return ExtractorError("system", f"{error.strerror or error}{where}.", fix)
    fix = "This is a fault in lesson-extractor. Please report it, with this message."
    return ExtractorError("internal", f"Unexpected {type(error).__name__}: {str(error)[:300]}.", fix)
