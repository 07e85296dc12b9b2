"""Installing and uninstalling as a list of steps, which can be shown as well as carried out."""

import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.transcript.text import clip, one_line

_PATIENCE = 60
_RETRY_PAUSE = 0.5


class Write(Struct):
    path: Path
    text: str
    private: bool = False
    masked: str = ""  # What to show in place of the text.

    @property
    def shown(self) -> str:
        return self.masked or self.text

    def carry_out(self) -> None:
        """Drafted in a private folder, so that nobody reads a secret, or half of a unit."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".") as folder:
            draft = Path(folder) / self.path.name
            draft.write_text(self.text, encoding="utf-8")
            draft.chmod(0o600 if self.private else 0o644)
            draft.replace(self.path)


class Remove(Struct):
    path: Path

    def carry_out(self) -> None:
        self.path.unlink(missing_ok=True)


class Run(Struct):
    command: list[str]
    may_fail: bool = False
    tries: int = 1

    def carry_out(self) -> None:
        answer = ask(self.command)
        for _ in range(self.tries - 1):
            if answer.ok:
                break
            time.sleep(_RETRY_PAUSE)
            answer = ask(self.command)
        if not (answer.ok or self.may_fail):
            fix = "Mend what it reports and run this command again, which is safe."
            raise ExtractorError("timer", f"`{shlex.join(self.command)}` failed: {answer.text}.", fix)


Step = Write | Remove | Run


class Answer(Struct):
    ok: bool
    text: str  # What the program printed, or why it failed.


def ask(command: list[str], environment: dict[str, str] | None = None) -> Answer:
    try:
        done = subprocess.run(
            command, env=environment, input="", capture_output=True, text=True, errors="replace", timeout=_PATIENCE
        )
    except OSError as error:
        return Answer(False, f"{command[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return Answer(False, f"{command[0]} gave no answer in {_PATIENCE} s")
    if done.returncode:
        return Answer(False, clip(one_line(done.stderr), 300).rstrip(".") or f"exit code {done.returncode}")
    return Answer(True, done.stdout.strip())
