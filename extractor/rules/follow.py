"""Brings the stored rules up to date with their lines, and tells the user once of each that went missing or ended."""

import time
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from extractor import git
from extractor.agents.agent import real
from extractor.hook.checkouts import branch_of
from extractor.hook.lines import marked_lines, read_text
from extractor.rules.adopt import adopt_rules
from extractor.rules.publish import publish_rules
from extractor.rules.whereabouts import (
    LineFinder,
    Whereabouts,
    absence_from,
    checkout_holding,
    files_now,
    files_that_lack,
    live_lines,
)
from extractor.settings import Settings
from extractor.store import news, rules
from extractor.store import projects as stored_projects
from extractor.store.database import Db, encoded
from extractor.store.guards import Guard
from extractor.store.news import Kind, News
from extractor.store.rules import EVERYWHERE, LINE_IS_BACK, Absence, AbsenceKind, Change, Rule
from extractor.transcript.redaction import redact_rule
from extractor.transcript.text import clip

_LONGEST_QUOTATION = 120


def follow_rules(db: Db, settings: Settings, *, publishes: bool) -> dict[str, list[int]]:
    """Follow every rule, and return the stamps of the files that were looked at. The caller commits."""
    db.commit()
    db.execute("BEGIN IMMEDIATE")  # A command may be changing a rule and its files just now.
    finder = LineFinder(stored_projects.load(db))
    adopt_rules(db, settings, finder)
    for rule in rules.every(db).values():
        before = encoded(rule)
        _Follower(db, finder, rule).follow()
        if encoded(rule) != before:
            rules.save(db, rule)
    if publishes:
        publish_rules(db, finder, settings.state)
    return finder.watched


def absence_words(rule: Rule, absence: Absence) -> str:
    """Say what became of a rule's line, and give the command that reverses it."""
    name, file = _name_of(rule), Path(absence.path).name
    if absence.ends_rule:
        return f"{name} has ended: its line in {file} was {absence.kind}. {_to_put_back(rule)}"
    where = f"{file} on the branch {absence.branch}" if absence.branch else file
    holds = "It still holds for connected agents, through the hook."
    return f"{name} is missing from {where}. {holds} {_to_put_back(rule)} {_to_end(rule)}"


def _was_changed_elsewhere(rule: Rule, now: Whereabouts) -> bool:
    """Say whether a line of a project's rule is as it came with a pull, or with somebody's branch."""
    if rule.project == EVERYWHERE:
        return False
    for path, line in now.lines.items():
        file = real(path)
        text = read_text(str(file)) or ""
        first, last = (text.count("\n", 0, position) + 1 for position in (line.start, line.end))
        if git.came_from_elsewhere(file, checkout_holding(file), first, last):
            return True
    return False


def _news_key(kind: AbsenceKind, branch: str) -> str:
    """Return the key under which the news of an absence on one branch is remembered."""
    return f"{kind} on {branch}"


def _name_of(rule: Rule) -> str:
    return f"The rule “{clip(rule.text, _LONGEST_QUOTATION)}”"


def _to_put_back(rule: Rule) -> str:
    return f"To put it back: extractor rules approve {rule.id}"


def _to_end(rule: Rule) -> str:
    return f"(To end it: extractor rules undo {rule.id})"


class _Follower:
    """Updates one rule in place, and adds its news to the store."""

    def __init__(self, db: Db, finder: LineFinder, rule: Rule) -> None:
        self._db = db
        self._finder = finder
        self._rule = rule

    def follow(self) -> None:
        rule = self._rule
        if rule.was_taken_back:
            self._notice_line_that_is_back()
        elif rule.retired is not None:
            self._notice_late_ending()
        if rule.retired is not None:
            return
        self._notice_reverted_guard()
        now = self._finder.find(rule)
        if now.lines:
            self._follow_lines(now)
        self._follow_branch(now)
        absence = now.absence
        if not rule.from_repository and rule.files:
            absence = self._follow_other_checkouts(absence)
        kind_before = rule.absence.kind if rule.absence else None
        if absence and absence.kind != kind_before:
            self._announce_absence(absence)
        rule.absence = absence
        if rule.from_repository and absence:
            rule.retired = time.time()
            rule.history.append(Change(rule.retired, "gone", rule.text))

    def _follow_lines(self, now: Whereabouts) -> None:
        """Take over what the user did by hand: the lines' new files, wording and guard.

        What somebody else committed counts only where that line is. The hook must not carry it to other branches.
        """
        rule = self._rule
        rule.files = files_now(rule, list(now.lines))
        text = redact_rule(now.text)
        if now.guard != rule.guard:
            self._announce_guard(text, now.guard, str(min(now.lines)))
        if (text, now.guard) != (rule.text, rule.guard) and not _was_changed_elsewhere(rule, now):
            rule.text, rule.guard = text, now.guard
        for path in files_that_lack(rule, now.lines):
            if self._is_first_time(f"missing from {path}"):
                words = f"{_name_of(rule)} is gone from this file, but holds, since {min(now.lines).name} has it."
                self._announce("missing", f"{words} {_to_put_back(rule)} {_to_end(rule)}", path)
        rule.seen_on = self._branch()
        news_again = {_news_key(kind, rule.seen_on) for kind in get_args(AbsenceKind)}  # If it goes once more.
        rule.announced = [key for key in rule.announced if key not in news_again]

    def _notice_reverted_guard(self) -> None:
        """Let an earlier guard count again if a commit put it in the place of our latest. An older branch does not."""
        rule = self._rule
        if not rule.history or rule.history[-1].guard is None:
            return
        latest = rule.history[-1]
        for path, line in live_lines(self._finder.lines_of(rule)).items():
            if line.guard not in rule.outdated_guards:
                continue
            replaced = git.last_replacement(real(path), rule.id)
            if not replaced or replaced.time < int(latest.time):
                continue
            if any(old.guard == latest.guard for old in marked_lines(replaced.old_line)):
                rule.restored_guards = [*rule.restored_guards, line.guard]

    def _notice_late_ending(self) -> None:
        """Tell of the deletion of a repository's rule that was last seen to be missing, as on an older branch."""
        rule = self._rule
        if not rule.absence or rule.absence.ends_rule:
            return
        absence = self._finder.find(rule).absence
        if absence and absence.ends_rule:
            self._announce_absence(absence)
            rule.absence = absence

    def _follow_branch(self, now: Whereabouts) -> None:
        """Note whether the rule has ended on this branch, so that a visit to an older one does not bring it back."""
        rule, branch = self._rule, self._branch()
        branches = set(rule.ended_on) - {branch}
        if branch and now.absence and now.absence.commit:
            branches.add(branch)
        rule.ended_on = sorted(branches)

    def _branch(self) -> str:
        home = self._finder.home_of(self._rule)
        return branch_of(str(home)) if home else ""

    def _follow_other_checkouts(self, absence: Absence | None) -> Absence | None:
        """Note the worktrees and clones in which the rule was ended, and return its absence in the light of them."""
        rule = self._rule
        ended = {}
        stands_elsewhere = False
        for checkout in self._finder.other_checkouts(rule):
            lines = self._finder.lines_in(rule, checkout)
            if live_lines(lines):
                stands_elsewhere = True
            elif lines:
                ended[str(checkout)] = absence_from(min(lines), "commented out")
            elif deletion := self._finder.deletion_in(rule, str(checkout)):
                file = checkout / Path(rule.files[0].path).name
                ended[str(checkout)] = absence_from(file, "deleted", deletion.commit)

        new = [checkout for checkout in ended if checkout not in rule.ended_in]
        rule.ended_in = list(ended)
        if absence and absence.ends_rule:
            return absence
        if absence and new and not stands_elsewhere:  # That was its last line.
            return ended[new[0]]
        for place in new:
            words = f"{_name_of(rule)} has ended in this checkout alone: its line was {ended[place].kind}."
            self._announce("ended", f"{words} {_to_put_back(rule)}", ended[place].path)
        return absence

    def _announce_absence(self, absence: Absence) -> None:
        """Tell of it, unless it is only the user going back and forth between the same branches."""
        rule = self._rule
        if not absence.ends_rule:
            was_here = bool(absence.branch) and absence.branch == rule.seen_on
            is_known_to_be_missing = any(key.startswith(_news_key("missing", "")) for key in rule.announced)
            if rule.from_repository or (is_known_to_be_missing and not was_here):
                return
        if self._is_first_time(absence.commit or _news_key(absence.kind, absence.branch)):
            self._announce("ended" if absence.ends_rule else "missing", absence_words(rule, absence), absence.path)

    def _announce_guard(self, text: str, guard: Guard | None, path: str) -> None:
        rule = replace(self._rule, text=text)
        if guard:
            what = f"has another guard on its line. {guard.sentence}"
        else:
            what = "has no guard on its line any more, or one that cannot be understood."
        if self._is_first_time(f"guard {guard.text if guard else ''}"):
            self._announce("changed", f"{_name_of(rule)} {what} To change that: extractor rules edit {rule.id}", path)

    def _notice_line_that_is_back(self) -> None:
        rule = self._rule
        if LINE_IS_BACK in rule.announced:
            return
        for path in live_lines(self._finder.lines_of(rule)):
            if self._is_first_time(LINE_IS_BACK):
                words = f"{_name_of(rule)} was taken back, but its line is here again, so agents load it."
                self._announce("changed", f"{words} To take it out: extractor rules undo {rule.id}", str(path))

    def _is_first_time(self, key: str) -> bool:
        if key in self._rule.announced:
            return False
        self._rule.announced.append(key)
        return True

    def _announce(self, kind: Kind, text: str, path: str) -> None:
        item = News(kind, text, path, lesson=self._rule.id)
        if self._rule.project != EVERYWHERE:
            project = self._finder.projects.of(self._rule.project)
            item.project, item.root = project.name, project.root
        news.add(self._db, item)
