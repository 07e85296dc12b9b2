"""What a guard makes of a script, an edit or the end of a turn. The hook and the replay both decide here."""

from extractor.hook.commands import Command
from extractor.hook.language import (
    AFTER_EDIT,
    AFTER_RUN,
    AT_FINISH,
    BLOCK,
    CONTAINING,
    REMIND,
    UNLESS_EDITED,
    UNLESS_RAN,
    Parts,
)
from extractor.hook.matching import is_command, matches_glob, resembles
from extractor.hook.shell import words_of

# The kinds of deed that a guard remembers.
ARMED = "armed"  # One of its `after` conditions was met.
RAN = "ran"  # One of its `unless` commands was run.
EDITED = "edited"  # One of its `unless` files was edited.

Deeds = list[tuple[str, int]]
"""What a session did that bears on one guard, oldest first.

Each kind of deed comes with the number of the tool call whose failure would take it back, or with 0.
"""

_KEPT_OF_A_KIND = 3

# What a guard finds when its moment comes.
NOT_DUE = "not due"
KEPT = "kept"
BROKEN = "broken"


class ActiveGuard:
    """A guard that has been checked, ready to be applied."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.blocks = BLOCK in parts
        self.is_at_finish = AT_FINISH in parts
        self.has_after = AFTER_RUN in parts or AFTER_EDIT in parts

    def _words(self, flag: str) -> list[list[str]]:
        return [words_of(command) for command in self.parts.get(flag, [])]

    def before_script(self, script: str, commands: list[Command], deeds: Deeds, call: int) -> tuple[str, Deeds]:
        """Return what the guard finds, and the session's deeds as they will be if the script runs.

        A script's exit code is that of its last command, so only that one is taken back if the call fails.
        """
        guarded = self._words(BLOCK) + self._words(REMIND)
        after_run = self._words(AFTER_RUN)
        unless_ran = self._words(UNLESS_RAN)
        finding = NOT_DUE
        last = next((command for command in reversed(commands) if command.layers[0][0] != "echo"), None)
        has_text = self._is_contained_in(script)
        for command in commands:
            if has_text and finding != BROKEN and _is_any(guarded, command):
                # With `--unless-ran "deploy --dry-run"`, that very command must get past a guard on `deploy`.
                is_the_check = _is_any(unless_ran, command)
                found = self._find(_with(deeds, RAN, 0) if is_the_check else deeds)
                finding = finding if found == NOT_DUE else found
            its_call = call if command is last else 0
            if _is_any(after_run, command):
                deeds = _with(deeds, ARMED, its_call)
            if any(resembles(wanted, command) for wanted in unless_ran):
                deeds = _with(deeds, RAN, its_call)
        return finding, deeds

    def after_edit(self, path: str, deeds: Deeds, call: int) -> Deeds:
        """Return the session's deeds once the file at `path`, counted from the project's top, has been edited."""
        for flag, kind in ((AFTER_EDIT, ARMED), (UNLESS_EDITED, EDITED)):
            if any(matches_glob(glob, path) for glob in self.parts.get(flag, [])):
                deeds = _with(deeds, kind, call)
        return deeds

    def at_finish(self, reply: str, deeds: Deeds) -> str:
        """Return what the guard finds as the agent ends its turn with `reply`."""
        if self.is_at_finish and self._is_contained_in(reply):
            return self._find(deeds)
        return NOT_DUE

    def _is_contained_in(self, text: str) -> bool:
        if CONTAINING not in self.parts:
            return True
        text = text.casefold()
        return any(wanted.casefold() in text for wanted in self.parts[CONTAINING])

    def _find(self, deeds: Deeds) -> str:
        kinds = [kind for kind, _ in deeds]
        if self.has_after and ARMED not in kinds:
            return NOT_DUE
        has_edited = UNLESS_EDITED in self.parts and EDITED in kinds
        # Each `after` cancels the commands that ran before it.
        runs_and_afters = [kind for kind in kinds if kind != EDITED]
        has_run = UNLESS_RAN in self.parts and runs_and_afters[-1:] == [RAN]
        return KEPT if has_edited or has_run else BROKEN

    def what_is_missing(self) -> str:
        """Say what the agent would have had to do, or nothing if the guard has no `unless`."""
        missing = []
        if UNLESS_RAN in self.parts:
            since = [f"the last `{command}`" for command in self.parts.get(AFTER_RUN, [])]
            if AFTER_EDIT in self.parts:
                since.append("your last edit")
            when = f"since {' or '.join(since)}" if since else "in this session"
            missing.append(f"a successful run of {either(self.parts[UNLESS_RAN])} {when}")
        if UNLESS_EDITED in self.parts:
            missing.append(f"a change to {either(self.parts[UNLESS_EDITED])}, made with your edit tool")
        return f"Missing: {', or '.join(missing)}." if missing else ""


def either(values: list[str] | tuple[str, ...]) -> str:
    return " or ".join(f"`{value}`" for value in values)


def without_call(deeds: Deeds, call: int) -> Deeds:
    """Take back what a failed tool call was thought to have done."""
    return [deed for deed in deeds if deed[1] != call]


def _is_any(alternatives: list[list[str]], command: Command) -> bool:
    return any(is_command(wanted, command) for wanted in alternatives)


def _with(deeds: Deeds, kind: str, call: int) -> Deeds:
    """Add a deed, and forget the oldest of its kind, so that the list stays short however long a session is."""
    deeds = [*deeds, (kind, call)]
    of_its_kind = [position for position, deed in enumerate(deeds) if deed[0] == kind]
    if len(of_its_kind) > _KEPT_OF_A_KIND:
        del deeds[of_its_kind[0]]
    return deeds
