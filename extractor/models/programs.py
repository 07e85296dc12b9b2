"""Running the program behind a back end: in an empty folder, for a limited time, and leaving no child behind."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from extractor.errors import ExtractorError
from extractor.models.faults import Fault
from extractor.settings import URL_VARIABLES

MOST_BYTES = 8 << 20


class Output(NamedTuple):
    """What a program printed, and how it ended."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The line that names an error, or else the last one."""
        lines = (self.stderr.strip() or self.stdout.strip() or f"exit code {self.exit_code}").splitlines()
        return next((line for line in lines if line.lower().startswith("error")), lines[-1])


def problems_with(program: str) -> Iterator[ExtractorError]:
    """Yield a problem if the program is not installed."""
    if not shutil.which(program):
        yield ExtractorError("program", f"There is no program {program} to run.", "Install it, or mend PATH.")


@contextmanager
def empty_folder() -> Iterator[Path]:
    """Make a private folder for the length of the block."""
    with TemporaryDirectory(prefix="lesson-extractor-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run(command: Sequence[str], seconds: float, prompt: str = "", changes: Mapping[str, str] | None = None) -> Output:
    """Run a program with `prompt` on its stdin. Raises Fault.

    `changes` are laid over the environment, and an empty one removes its variable.
    """
    program = shutil.which(command[0])
    if not program:
        raise Fault("program", "it is not there" if os.sep in command[0] else f"there is no {command[0]} on PATH")
    end = time.monotonic() + seconds
    # Files, not pipes: a child of the program could hold a pipe open for ever.
    with empty_folder() as folder, TemporaryFile() as stdin, TemporaryFile() as out, TemporaryFile() as err:
        stdin.write(prompt.encode())
        stdin.seek(0)
        with _process_group() as group:
            try:
                process = subprocess.Popen(
                    [Path(program).absolute(), *command[1:]],
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    cwd=folder,
                    env=_environment({"PWD": str(folder), **(changes or {})}),
                    process_group=group,
                )
            except OSError as error:
                raise Fault("program", str(error.strerror)) from None
            while process.poll() is None and time.monotonic() < end and _size(out) + _size(err) < MOST_BYTES:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
            exit_code = process.poll()
            process.kill()
            process.wait()
        if exit_code is None:
            raise Fault("timeout" if time.monotonic() >= end else "max_tokens", served=True)
        return Output(exit_code, _text(out), _text(err))


def _environment(changes: Mapping[str, str]) -> dict[str, str]:
    """Return our own environment with the changes, and without the webhooks' URLs."""
    removed = {name for name, value in changes.items() if not value} | set(URL_VARIABLES.values())
    return {name: value for name, value in {**os.environ, **changes}.items() if name not in removed}


@contextmanager
def _process_group() -> Iterator[int]:
    """Make a group that is killed when its leader's input closes: after the block, or however this process dies."""
    command = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MOST_BYTES).decode(errors="replace")
