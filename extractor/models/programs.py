"""What the back ends that run a program have in common."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from extractor.models.backend import Fault
from extractor.settings import URL_VARIABLES

MOST_BYTES = 8 << 20


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def complaint(self) -> str:
        """Its line that names an error, else its last."""
        lines = (self.err.strip() or self.out.strip() or f"exit code {self.code}").splitlines()
        return next((line for line in lines if line.lower().startswith("error")), lines[-1])


def missing(program: str) -> Iterator[tuple[str, str]]:
    if not shutil.which(program):
        yield f"There is no program {program} to run.", "Install it, or mend PATH."


@contextmanager
def empty_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="lesson-extractor-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run(command: Sequence[str], seconds: float, prompt: str = "", changes: Mapping[str, str] | None = None) -> Ran:
    """Run it in an empty folder, with `changes` to the environment, of which an empty one removes its variable."""
    if not (program := shutil.which(command[0])):
        raise Fault("program", f"there is no {command[0]} on PATH" if os.sep not in command[0] else "it is not there")
    end = time.monotonic() + seconds
    # Files, not pipes: a child of the program could hold a pipe open for ever.
    with empty_folder() as folder, TemporaryFile() as stdin, TemporaryFile() as out, TemporaryFile() as err:
        stdin.write(prompt.encode())
        stdin.seek(0)
        changes = {"PWD": str(folder), **dict.fromkeys(URL_VARIABLES.values(), ""), **(changes or {})}
        environment = {name: value for name, value in {**os.environ, **changes}.items() if changes.get(name) != ""}
        with _group() as group:
            try:
                process = subprocess.Popen(
                    [Path(program).absolute(), *command[1:]],
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    cwd=folder,
                    env=environment,
                    process_group=group,
                )
            except OSError as error:
                raise Fault("program", str(error.strerror)) from None
            while process.poll() is None and time.monotonic() < end and _size(out) + _size(err) < MOST_BYTES:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
            code = process.poll()
            process.kill()
            process.wait()
        if code is None:
            raise Fault("timeout" if time.monotonic() >= end else "max_tokens", served=True)
        return Ran(code, _text(out), _text(err))


@contextmanager
def _group() -> Iterator[int]:
    """A process group that is killed when its leader's input closes: after the block, or however this process dies."""
    with subprocess.Popen(
        ["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
    ) as leader:
        yield leader.pid


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MOST_BYTES).decode(errors="replace")
