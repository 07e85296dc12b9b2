"""Applies the guards to an event: remembers what the session does, and says why the agent is stopped."""

import os

from extractor.hook import SIGNATURE, events
from extractor.hook.checkouts import checkout_of
from extractor.hook.commands import commands_run
from extractor.hook.events import Event
from extractor.hook.guard import BROKEN, ActiveGuard
from extractor.hook.language import AFTER_EDIT, AT_FINISH, CONTAINING, UNLESS_EDITED, GuardError, may_concern, parse
from extractor.hook.matching import path_in_project
from extractor.hook.record import CONFIRMS_EDITS, Record, count_stop, number_of
from extractor.hook.rules import Rule, rules_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BLOCKED = "This command was not run, because it breaks a rule of the user's."
_REMINDED = "This command was held back once. If you have kept to what follows, run it again."
_HELD_BACK = "Before you finish, check what follows. If you have kept to it, just finish. This comes only once."

_LONGEST_REASON = 9000  # Characters. Claude Code cuts more than about this to a preview.
_MOST_FOLDERS = 30  # Past this many in one tool call, a folder is taken to have the rules of the agent's own.


class GuardedRule:
    """A rule with its guard."""

    def __init__(self, rule: Rule, edits_get_confirmed: bool) -> None:
        self.id = rule.id
        self.text = rule.text
        self.guard = ActiveGuard(parse(rule.guard), rule.text, edits_get_confirmed=edits_get_confirmed)
        self.key = f"{rule.id}.{number_of(rule.guard)}"  # A guard that is changed starts afresh.


class Guards:
    """The guards that bear on one event."""

    def __init__(self, event: Event, state: str, record: Record, sees_edits: "Callable[[str], bool]") -> None:
        self._sees_edits = sees_edits
        self._event = event
        self._state = state
        self._record = record
        self._edits_get_confirmed = record.has_habit(event.agent, CONFIRMS_EDITS)
        self._by_folder: dict[str, list[GuardedRule]] = {}
        self._parsed: dict[tuple[str, str], GuardedRule] = {}

    def reason_to_stop(self) -> str:
        """Note the event in the record. Return what to tell the agent, or "" to let it go on."""
        event = self._event
        self._record.take_back([number_of(call) for call in event.calls_failed_lately()])
        if event.moment == events.TOOL_FAILED:
            self._record.take_back([number_of(event.call)])
        elif event.moment == events.AFTER_TOOL:
            self._record.confirm(number_of(event.call))
            if event.is_edit:
                self._record.note_habit(event.agent, CONFIRMS_EDITS)
        elif event.moment == events.FINISH and event.can_be_held_back:
            return self._at_finish()
        elif event.moment == events.BEFORE_TOOL:
            if event.script:
                return self._before_script(event.script)
            self._note_edits()
        return ""

    def _rules_in(self, folder: str, may_matter: "Callable[[str], bool]") -> list[GuardedRule]:
        """Return a folder's guards. Only those whose text `may_matter` are parsed, which takes most of the time."""
        if folder not in self._by_folder and len(self._by_folder) >= _MOST_FOLDERS:
            folder = self._event.folder
        if folder not in self._by_folder:
            rules = rules_in(folder, self._event.agent, self._state)
            guarded = [self._guarded(rule) for rule in rules if may_matter(rule.guard)]
            self._by_folder[folder] = [rule for rule in guarded if rule]
        return self._by_folder[folder]

    def _guarded(self, rule: Rule) -> GuardedRule | None:
        """Return None for a guard that cannot be understood."""
        if (rule.id, rule.guard) not in self._parsed:
            try:
                self._parsed[rule.id, rule.guard] = GuardedRule(rule, self._edits_get_confirmed)
            except GuardError:
                return None
        return self._parsed[rule.id, rule.guard]

    def _note_edits(self) -> None:
        record = self._record
        call = number_of(self._event.call)
        record.has_seen_edits = True
        for file in self._event.edited_files:
            folder = os.path.dirname(file)
            top = checkout_of(folder) or os.path.realpath(self._event.folder)
            path = path_in_project(file, top)
            if not path:
                continue
            for rule in self._rules_in(folder, lambda text: AFTER_EDIT in text or UNLESS_EDITED in text):
                record.set_actions(rule.key, rule.guard.after_edit(path, record.actions_for(rule.key), call))
                if rule.guard.is_at_finish and top not in record.folders:
                    record.folders.append(top)

    def _before_script(self, script: str) -> str:
        commands = commands_run(script, self._event.script_folder)
        words = " ".join({command.text for command in commands})
        folders_of: dict[GuardedRule, set[str]] = {}
        for folder in dict.fromkeys(command.folder for command in commands):
            for rule in self._rules_in(folder, lambda text: may_concern(text, words)):
                folders_of.setdefault(rule, set()).add(folder)

        call = number_of(self._event.call)
        broken = []
        actions_if_run = {}
        for rule, folders in folders_of.items():
            its_commands = [command for command in commands if command.folder in folders]
            actions = self._record.actions_for(rule.key)
            result, actions_if_run[rule.key] = rule.guard.before_script(script, its_commands, actions, call)
            if result == BROKEN and self._can_tell(rule):
                broken.append(rule)

        reason = self._block([rule for rule in broken if rule.guard.blocks]) or self._stop_once(_REMINDED, broken)
        if not reason:
            for key, actions in actions_if_run.items():
                self._record.set_actions(key, actions)
        return reason

    def _at_finish(self) -> str:
        rules: dict[GuardedRule, None] = {}
        for folder in [self._event.folder, *self._record.folders]:
            rules |= dict.fromkeys(self._rules_in(folder, lambda text: AT_FINISH in text))
        reply = self._event.final_reply() if any(CONTAINING in rule.guard.parts for rule in rules) else ""
        broken = [rule for rule in rules if rule.guard.at_finish(reply, self._record.actions_for(rule.key)) == BROKEN]
        return self._stop_once(_HELD_BACK, [rule for rule in broken if self._can_tell(rule)])

    def _can_tell(self, rule: GuardedRule) -> bool:
        """Tell whether we would know if the rule had been kept. The hooks of release 0.1 are not run for edits."""
        if UNLESS_EDITED not in rule.guard.parts or self._record.has_seen_edits:
            return True
        return self._sees_edits(self._event.route)

    def _block(self, rules: list[GuardedRule]) -> str:
        for rule in rules:
            count_stop(self._state, rule.id, self._event.session, only_first=False)
        return _reason(_BLOCKED, rules)

    def _stop_once(self, opening: str, rules: list[GuardedRule]) -> str:
        """Stop for the rules that have not stopped this session yet. A stop that cannot be counted would loop."""
        session = self._event.session
        due = [rule for rule in rules if session and count_stop(self._state, rule.id, session, only_first=True)]
        return _reason(opening, due)


def _reason(opening: str, rules: list[GuardedRule]) -> str:
    if not rules:
        return ""
    sentences = [f"{SIGNATURE}: {opening}"]
    for rule in rules:
        sentences += [f"Rule: {rule.text}", rule.guard.what_is_missing()]
    return " ".join(filter(None, sentences))[:_LONGEST_REASON]
