"""The language of guards, and its text form.

A guard is written on one line, with the flags of `rules add`:

    --remind "gh pr create" --after-edit "**" --unless-ran "bun verify"

Each value is a JSON string with `<`, `>` and backticks escaped, so the line can stand in a comment in markdown.
"""

import json
import re
from functools import lru_cache

from extractor.hook.commands import KEYWORDS, is_assignment
from extractor.hook.shell import words_of

Parts = dict[str, list[str]]
"""A guard as the hook sees it: the name of each flag that was given, with its values. "at-finish" has no values."""

BLOCK = "block"
REMIND = "remind"
AT_FINISH = "at-finish"
AFTER_RUN = "after-run"
AFTER_EDIT = "after-edit"
UNLESS_RAN = "unless-ran"
UNLESS_EDITED = "unless-edited"
CONTAINING = "containing"

MOMENTS = (BLOCK, REMIND, AT_FINISH)
CONDITIONS = (AFTER_RUN, AFTER_EDIT, UNLESS_RAN, UNLESS_EDITED, CONTAINING)

MOST_VALUES = 20
LONGEST_VALUE = 200

_FLAGS_WITH_A_VALUE = {f"--{name}" for name in (BLOCK, REMIND, *CONDITIONS)}
_NOT_PLAIN = frozenset(";&|<>()`$'\"#*")


class GuardError(ValueError):
    """A guard cannot be understood. `flag` names the part that is at fault, if it is a single one."""

    def __init__(self, message: str, flag: str = "") -> None:
        super().__init__(message)
        self.flag = flag


def as_text(parts: Parts) -> str:
    """Write a guard on one line."""
    flags = []
    for name in MOMENTS + CONDITIONS:
        if name == AT_FINISH and name in parts:
            flags.append(f"--{name}")
        for value in parts.get(name, []):
            quoted = (
                json.dumps(value, ensure_ascii=False)
                .replace("<", r"\u003c")
                .replace(">", r"\u003e")
                .replace("`", r"\u0060")
            )
            flags.append(f"--{name} {quoted}")
    return " ".join(flags)


def parse(text: str) -> Parts:
    """Read a guard's text form, which a formatter may have wrapped. Raise GuardError unless all of it is understood."""
    pieces = _split_at_quotes(" ".join(text.split()))
    if len(pieces) % 2 == 0:
        raise GuardError("A guard has a quote that is not closed.")
    parts: Parts = {}
    for position in range(0, len(pieces), 2):
        flags = pieces[position].split()
        if f"--{AT_FINISH}" in flags[:1]:
            parts[AT_FINISH] = []
            del flags[0]
        is_end = position + 1 == len(pieces)
        if is_end and not flags:
            break
        if is_end or len(flags) != 1 or flags[0] not in _FLAGS_WITH_A_VALUE:
            raise GuardError('A guard is made of known flags with quoted values, as in --block "git push".')
        parts.setdefault(flags[0].removeprefix("--"), []).append(_unescaped(pieces[position + 1]))
    check(parts)
    return parts


def _split_at_quotes(text: str) -> list[str]:
    """Return the flags and the values by turns. An escaped quote ends no value."""
    return text.replace("\\\\", r"\u005c").replace('\\"', r"\u0022").split('"')


def _unescaped(value: str) -> str:
    try:
        return str(json.loads(f'"{value}"')) if "\\" in value else value
    except ValueError:
        raise GuardError("A guard has a backslash that escapes nothing.") from None


def may_concern(text: str, words: str) -> bool:
    """Tell, far more quickly than `parse` could, whether a guard may name a command that is among these words."""
    if "\\" in text or "'" in text:
        return True
    return any(_are_among(value, words) for value in text.split('"')[1::2])


def _are_among(command: str, words: str) -> bool:
    for word in command.split():
        if not word.startswith("-") and word.rstrip("/").rpartition("/")[2] not in words:
            return False
    return True


def check(parts: Parts) -> None:
    """Raise GuardError if the guard could not act as it was meant to."""
    moments = [name for name in MOMENTS if name in parts]
    if not moments:
        raise GuardError("A guard needs --block, --remind or --at-finish, to say when it acts.")
    if len(moments) > 1:
        raise GuardError(f"--{moments[0]} and --{moments[1]} cannot go together.")
    for name, values in parts.items():
        if len(values) > MOST_VALUES:
            raise GuardError(f"--{name} can be given at most {MOST_VALUES} times.", name)
        for value in values:
            fault = _fault_of(name, value)
            if fault:
                raise GuardError(f"The value of --{name} {fault}.", name)


@lru_cache(maxsize=1000)  # Many guards share a value.
def _fault_of(name: str, value: str) -> str:
    if not value.strip():
        return "is empty"
    if len(value) > LONGEST_VALUE:
        return f"is longer than {LONGEST_VALUE} characters"
    if not value.isprintable():
        return "must be one line of plain text"
    if name == CONTAINING:
        return ""
    if name in (AFTER_EDIT, UNLESS_EDITED):
        return _fault_of_glob(value)
    return _fault_of_command(value)


def _fault_of_glob(glob: str) -> str:
    if glob.startswith(("!", "~")) or ".." in glob.split("/"):
        return "must name files inside the project"
    if glob.count("{") != glob.count("}") or glob.count("{") > 2:
        return "can have two pairs of braces at most, and each must be closed"
    if "," in glob and "{" not in glob:
        return "must be one pattern; give the flag again for the next"
    return ""


def _fault_of_command(command: str) -> str:
    if not _NOT_PLAIN.isdisjoint(command):
        unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", command.strip())
        if re.search(r"""[;&|<>()`$'"]|\s#""", unquoted):
            return "must be one plain command, with no pipe, variable, redirection or open quote"
        if "*" in unquoted:
            return "is matched word by word, and takes no wildcard"
    program = (words_of(command) or [""])[0]
    if not program or program.startswith("-") or program in KEYWORDS or is_assignment(program):
        return "must start with a program's name"
    return ""
