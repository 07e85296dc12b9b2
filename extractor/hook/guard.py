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
from extractor.hook.matching import is_command, is_guarded, matches_glob, resembles
from extractor.hook.shell import words_of

Actions = list[tuple[str, int]]
"""What a session did that bears on one guard, oldest first.

An action is the name of the condition that it met, with the number of its tool call for as long as that may yet turn
out to have failed. After that the number is `CERTAIN`.
"""

CERTAIN = 0

_MOST_UNCERTAIN_OF_A_KIND = 3

# What a guard finds when its moment comes.
NOT_DUE = "not due"
KEPT = "kept"
BROKEN = "broken"


class ActiveGuard:
    """A guard that has been checked, ready to be applied."""

    def __init__(self, parts: Parts, rule_text: str = "", *, edits_get_confirmed: bool = False) -> None:
        """With `edits_get_confirmed`, an edit counts only once it is certain, since the user may refuse it."""
        self.parts = parts
        self.blocks = BLOCK in parts
        self.is_at_finish = AT_FINISH in parts
        self._rule_text = rule_text
        self._edits_get_confirmed = edits_get_confirmed

    def _words(self, flag: str) -> list[list[str]]:
        return [words_of(command) for command in self.parts.get(flag, [])]

    def before_script(self, script: str, commands: list[Command], actions: Actions, call: int) -> tuple[str, Actions]:
        """Return what the guard finds, and the session's actions as they will be if the script runs."""
        guarded = self._words(BLOCK) + self._words(REMIND) if self._is_contained_in(script) else []
        after_run = self._words(AFTER_RUN)
        unless_ran = self._words(UNLESS_RAN)
        result = NOT_DUE
        for command in commands:
            if result != BROKEN and any(is_guarded(wanted, command, self._rule_text) for wanted in guarded):
                # If `check && git push` fails, that is most likely the push, and its retry must pass.
                actions = confirmed(actions, call)
                # With `--unless-ran "deploy --dry-run"`, that very command must get past a guard on `deploy`.
                is_the_check = _is_any(unless_ran, command)
                found = self._find(_with(actions, UNLESS_RAN, CERTAIN) if is_the_check else actions)
                if found != NOT_DUE:
                    result = found
            its_call = call if command.may_fail_script else CERTAIN
            if _is_any(after_run, command):
                actions = _with(actions, AFTER_RUN, its_call)
            if any(resembles(wanted, command) for wanted in unless_ran):
                actions = _with(actions, UNLESS_RAN, its_call)
        return result, actions

    def after_edit(self, path: str, actions: Actions, call: int) -> Actions:
        """Return the session's actions once the file at `path`, counted from the project's top, has been edited."""
        for kind in (AFTER_EDIT, UNLESS_EDITED):
            if any(matches_glob(glob, path) for glob in self.parts.get(kind, [])):
                actions = _with(actions, kind, call)
        return actions

    def at_finish(self, reply: str, actions: Actions) -> str:
        """Return what the guard finds as the agent ends its turn with `reply`."""
        if self.is_at_finish and self._is_contained_in(reply):
            return self._find(actions)
        return NOT_DUE

    def _is_contained_in(self, text: str) -> bool:
        if CONTAINING not in self.parts:
            return True
        text = text.casefold()
        return any(wanted.casefold() in text for wanted in self.parts[CONTAINING])

    def _find(self, actions: Actions) -> str:
        if self._edits_get_confirmed:
            actions = [(kind, call) for kind, call in actions if call == CERTAIN or kind in (AFTER_RUN, UNLESS_RAN)]
        kinds = [kind for kind, _ in actions]
        afters = self.parts.keys() & {AFTER_RUN, AFTER_EDIT}
        if afters and afters.isdisjoint(kinds):
            return NOT_DUE
        has_edited = UNLESS_EDITED in self.parts and UNLESS_EDITED in kinds
        # Each `after` cancels the commands that ran before it.
        runs_and_afters = [kind for kind in kinds if kind != UNLESS_EDITED]
        has_run = UNLESS_RAN in self.parts and runs_and_afters[-1:] == [UNLESS_RAN]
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
    """List alternatives, as in "`a`, `b` or `c`". One with a backtick of its own goes in quotation marks."""
    *others, last = [f"“{value}”" if "`" in value else f"`{value}`" for value in values]
    return f"{', '.join(others)} or {last}" if others else last


def without_call(actions: Actions, call: int) -> Actions:
    """Take back what a failed tool call was thought to have done."""
    return [action for action in actions if action[1] != call]


def confirmed(actions: Actions, call: int) -> Actions:
    """Make certain what a tool call was thought to have done."""
    return [(kind, CERTAIN if its_call == call else its_call) for kind, its_call in actions]


def _is_any(alternatives: list[list[str]], command: Command) -> bool:
    return any(is_command(wanted, command) for wanted in alternatives)


def _with(actions: Actions, kind: str, call: int) -> Actions:
    """Add an action, and keep the list short however long a session is.

    Of each kind, the latest certain action stays, and a few that may yet fail.
    """
    actions = [action for action in actions if action != (kind, call)] + [(kind, call)]
    uncertain = [action for action in actions if action[0] == kind and action[1] != CERTAIN]
    if len(uncertain) > _MOST_UNCERTAIN_OF_A_KIND:
        # We will not learn how the oldest one ends, so the agent gets the benefit of the doubt.
        oldest = actions.index(uncertain[0])
        if kind in (UNLESS_RAN, UNLESS_EDITED):
            actions[oldest] = (kind, CERTAIN)
        else:
            del actions[oldest]
    while actions.count((kind, CERTAIN)) > 1:
        actions.remove((kind, CERTAIN))
    return actions
