"""Brings rules into force, changes them and retires them."""

import shlex
import time
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError, UsageError
from extractor.hook.checkouts import folders_up_from
from extractor.hook.lines import read_text
from extractor.notes.editor import Editor
from extractor.rules.files import FileLine
from extractor.rules.whereabouts import LineFinder, Whereabouts, files_that_lack, live_lines, scope_of, whereabouts
from extractor.rules.wording import checked_text, with_backticks
from extractor.rules.writer import RuleResult, RuleWriter, is_outdated, take_out_lines
from extractor.store import news, rules
from extractor.store.database import Db
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE, LINE_IS_BACK, Change, Rule
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact_rule
from extractor.wording.likeness import contradicts, overlaps


class RuleChange(Struct):
    """What the owner asks of a rule. What is left out stays as it is, or as it was proposed."""

    text: str | None = None
    project: str | None = None  # A folder of the project, its identity, or EVERYWHERE.
    agents: list[str] = []
    file: Path | None = None
    guard: Guard | None = None
    drops_guard: bool = False
    if_contrary: Literal["refuse", "replace", "keep"] = "refuse"
    in_place: FileLine | None = None  # The user's own words become the rule's line, or with `text` give way to it.


class Rulebook(Struct):
    db: Db
    projects: Projects
    editor: Editor
    state: Path

    def put(self, draft: Rule, change: RuleChange, replacing: list[Rule], contrary: list[str]) -> RuleResult:
        """Bring a rule into force, or put back a line of it that is gone or out of date.

        It is known to replace the rules in `replacing`, and to contradict those with the ids in `contrary`.
        """
        past = rules.every(self.db).get(draft.id)
        if past and past.retired:  # Its line may still be there, in one of its earlier wordings.
            draft = replace(draft, history=past.history)
            if scope_of(self.projects, past) == scope_of(self.projects, draft):
                draft.files, draft.checkout = past.files, past.checkout
        now = whereabouts(self.projects, draft)
        if self._is_in_force(draft) and not _needs_writing(draft, now):
            fix = f"To change it, run `extractor rules edit {draft.id}`."
            raise UsageError("rule_state", f"{draft.id} is a rule already.", fix)
        result = self._apply(draft, now, change, replacing, contrary, "approved")
        if past and past.retired and past.guard and not result.rule.guard and not change.drops_guard:
            command = f"extractor rules edit {past.id} {shlex.join(past.guard.arguments)}"
            result.cautions.append(f"It had a guard before, and has none now. To have that again: {command}")
        return result

    def edit(self, rule: Rule, change: RuleChange) -> RuleResult:
        """Change a rule. If its line is on another branch, no second one is written on this branch."""
        now = whereabouts(self.projects, rule)
        return self._apply(rule, now, change, [], [], "edited" if now.holds else "approved")

    def retire(self, rule: Rule, why: Literal["undone", "replaced"] = "undone") -> list[str]:
        """End a rule on every branch, take out its lines, and say what became of each."""
        remarks, some_stay = self._take_out(rule)
        retired = replace(rule, absence=None, ended_in=[], announced=[LINE_IS_BACK] if some_stay else [])
        if not rule.was_taken_back:
            retired.retired = time.time()
            retired.history = [*rule.history, Change(retired.retired, why, rule.text)]
        rules.save(self.db, retired)
        news.withdraw(self.db, rule.id)
        return remarks

    def _is_in_force(self, rule: Rule) -> bool:
        return any(active.id == rule.id for active in rules.active(self.db))

    def _apply(
        self,
        old: Rule,
        now: Whereabouts,
        change: RuleChange,
        replacing: list[Rule],
        contrary: list[str],
        what: Literal["approved", "edited"],
    ) -> RuleResult:
        is_new = not self._is_in_force(old)
        rule = self._changed(old, now, change, is_new)
        others = self._given_together_with(rule, replacing)
        opposed = [other for other in others if other.id in contrary or contradicts(rule.text, other.text)]
        has_new_words = is_new or not now.holds or rule.text != now.text
        if opposed and has_new_words and change.if_contrary == "refuse":
            message = f"That contradicts the rule {opposed[0].id}: “{opposed[0].text}”"
            fix = "With `extractor rules add`, `approve` or `edit`, pass --replace to take it out, or --keep-both."
            raise ExtractorError("contradiction", message, fix)

        writer = RuleWriter(self.db, self.projects, self.editor, self.state, old, rule, now)
        if is_new or scope_of(self.projects, old) != scope_of(self.projects, rule):
            result = writer.write_anew(change.agents, change.file, change.in_place)
        else:
            result = writer.update(change.agents, change.file, change.in_place, puts_back=what == "approved")
        rule.history = [*old.history, Change(time.time(), what, rule.text, rule.guard_text)]
        rules.save(self.db, rule)
        news.withdraw(self.db, rule.id)

        leaving = [*replacing, *opposed] if change.if_contrary == "replace" else replacing
        for other in leaving:
            result.cautions.append(f"It replaces {other.id}: “{other.text}”")
            result.done += self.retire(other, "replaced")
        for other in others:
            if other in opposed and other not in leaving:
                result.cautions.append(f"It contradicts {other.id}, which stays: “{other.text}”")
            elif other not in opposed and overlaps(rule.text, other.text):
                result.cautions.append(f"It overlaps {other.id}; one rule may do for both: “{other.text}”")
        return result

    def _changed(self, old: Rule, now: Whereabouts, change: RuleChange, is_new: bool) -> Rule:
        """Return the rule as it is to be. Its files and agents are still the old ones."""
        rule = replace(old, from_repository=False, announced=[], restored_guards=[])
        if change.in_place:
            _check_no_secret(change.in_place)
        if change.text is not None:
            rule.text = checked_text(change.text)
        elif change.in_place:
            rule.text = change.in_place.words
        elif is_new:
            rule.text = checked_text(old.text)
        elif is_outdated(old, now) or not now.lines:  # Release 0.1 escaped what now needs backticks.
            rule.text = with_backticks(now.text)
        else:
            rule.text = redact_rule(now.text)
        if change.drops_guard:
            rule.guard = None
        else:
            rule.guard = change.guard or now.guard
        if change.project is not None:
            rule.project = self.projects.of(change.project).root if change.project else EVERYWHERE
        if scope_of(self.projects, rule) != scope_of(self.projects, old) or (is_new and not now.lines):
            rule.checkout = clone_for(self.projects, scope_of(self.projects, rule), change)
        return rule

    def _given_together_with(self, rule: Rule, leaving: list[Rule]) -> list[Rule]:
        """Return the other rules that an agent may be given together with this one, each with its wording now."""
        finder = LineFinder(self.projects)
        scope = scope_of(self.projects, rule)
        left_out = {rule.id, *(other.id for other in leaving)}
        others = []
        for other in rules.active(self.db):
            other_scope = scope_of(self.projects, other)
            is_near = other_scope == scope or EVERYWHERE in (other_scope, scope)
            if is_near and other.id not in left_out:
                now = finder.find(other)
                if now.holds:
                    others.append(replace(other, text=redact_rule(now.text)))
        return others

    def _take_out(self, rule: Rule) -> tuple[list[str], bool]:
        """Take out the rule's lines. Return what to tell the user, and whether a line stays in its home.

        Other worktrees and clones get the deletion through git. They are edited only if the user stands in one, or if
        no other line is left to take out.
        """
        finder = LineFinder(self.projects)
        lines = live_lines(finder.lines_of(rule))
        elsewhere = {checkout: live_lines(finder.lines_in(rule, checkout)) for checkout in finder.other_checkouts(rule)}
        here = Path(folders_up_from(_working_folder())[-1])
        if elsewhere.get(here):
            lines |= elsewhere.pop(here)
        if not lines:
            for checkout in list(elsewhere):
                lines |= elsewhere.pop(checkout)
        remarks, some_stay = take_out_lines(self.editor, rule, list(lines))
        if not lines:
            remarks.append(_why_no_line(rule, finder))
        for path in [path for found in elsewhere.values() for path in found]:
            remarks.append(f"Its line is also in {path}, until that gets the change or you run this command again.")
        return remarks, some_stay


def clone_for(projects: Projects, scope: str, change: RuleChange) -> str:
    """Return the main checkout of the clone that the user named or stands in, or "" if that is another project's."""
    folder = change.project or _working_folder()
    if scope == EVERYWHERE or projects.of(folder).root != scope:
        return ""
    return projects.clone_of(folder)


def _working_folder() -> str:
    try:
        return str(Path.cwd())
    except OSError:  # It has been deleted.
        return "/"


def _needs_writing(rule: Rule, now: Whereabouts) -> bool:
    """Say whether approving a rule that is in force would mend anything."""
    lacks_a_line = (rule.files and not now.lines) or files_that_lack(rule, now.lines) or rule.ended_in
    return bool(lacks_a_line) or is_outdated(rule, now)


def _check_no_secret(line: FileLine) -> None:
    """Refuse to take over words that hold a secret, since the store would keep them for `undo`."""
    if redact_rule(line.words) != line.words:
        fix = "Take the secret out of that line, or name a file for a new line with --file."
        raise UsageError("rule_text", f"{line.path}:{line.number} holds a secret.", fix)


def _why_no_line(rule: Rule, finder: LineFinder) -> str:
    if rule.was_taken_back:
        return "No line of it is left here."
    if not rule.files:
        return "The hook no longer gives it."
    file = Path(rule.files[0].path)
    absence = finder.find(rule).absence
    if absence and absence.ends_rule:
        return f"Its line in {file} was {absence.kind} by hand already."
    if not absence and not file.parent.is_dir():
        return f"Its line in {file} was not removed, since that folder is not there."
    if not absence and read_text(str(file)) is None:
        return f"Its line in {file} was not removed, since that file is too large or cannot be read."
    return f"Its line is not in {file} now. If it comes back, as on another branch, run this command again."
