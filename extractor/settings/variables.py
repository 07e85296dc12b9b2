"""The file of environment variables that `--environment` names. A timer has no shell, so it gets them from there."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from extractor.errors import UsageError

_UNATTENDED = "EXTRACTOR_UNATTENDED"
# What a service manager gives every job.
_OF_THE_USER = ("HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


def read_variables(path: Path) -> dict[str, str]:
    """Read a JSON object of variables. Raises UsageError."""
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, str])
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        fix = "It must be a JSON object of variables. For the timer's, run `extractor install` again."
        raise UsageError("config", f"{path} is missing or damaged: {cause}.", fix) from error


def use_variables(variables: Mapping[str, str]) -> None:
    """Lay a file's variables over the environment. An empty one removes what the service manager may have set."""
    for name, value in variables.items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    os.environ[_UNATTENDED] = "1"


def is_unattended() -> bool:
    """Tell whether the variables came from a file, and so may lack what the user's shell has."""
    return _UNATTENDED in os.environ


@contextmanager
def as_the_timer(variables: Mapping[str, str]) -> Iterator[None]:
    """Replace this shell's environment, for the length of the block, with that of a timer that has these variables."""
    shell = dict(os.environ)
    os.environ.clear()
    os.environ.update({name: shell[name] for name in _OF_THE_USER if name in shell}, PATH=os.defpath)
    use_variables(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(shell)
