"""The record that every check of `doctor` gives."""

from typing import Literal

from msgspec import Struct

from extractor.errors import ExtractorError

# A problem stops the job, or loses its results. A warning is worth knowing, and may be just what the user wants.
Status = Literal["ok", "warning", "problem"]


class Check(Struct, frozen=True):
    """One line of `doctor`'s output."""

    status: Status
    message: str
    fix: str = ""
    name: str = ""  # What was checked.

    @classmethod
    def of(cls, error: ExtractorError, status: Status = "problem") -> "Check":
        return cls(status, error.message, error.fix)
