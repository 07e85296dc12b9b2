"""What follows when a lesson has changed: its Lesson Candidate, its proposal, or word that it had to be told again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError
from extractor.lessons import remarks
from extractor.lessons.decisions import approve
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.pending_file import Page, Proposal, pending_file, read_page
from extractor.lessons.written import date_lines, matches_by_model
from extractor.models import BadAnswer, Model, Unavailable
from extractor.notes.editor import Editor
from extractor.notes.entries import CANDIDATE_MARKER, escape
from extractor.notes.errors import NoteError
from extractor.notes.headings import Section
from extractor.notes.sections import candidate_entries, recorded_entries
from extractor.outcome import Budget, Reporter
from extractor.rules.effect import RuleExposure
from extractor.rules.rulebook import RuleChange
from extractor.rules.whereabouts import whereabouts
from extractor.settings import is_listed
from extractor.store import lessons, news, reminders
from extractor.store.database import Db
from extractor.store.lessons import IN_INSTRUCTIONS, LessonRecord, MatchedSentence
from extractor.store.news import Kind, News
from extractor.transcript.redaction import MASK
from extractor.transcript.text import clip
from extractor.wording.likeness import holds
from extractor.wording.risky import defused

DAYS_SEARCHED = 10  # For a Lesson Candidate that was written before the store was lost.
MOST_CANDIDATES_OF_A_TURN = 5
QUOTATIONS_SHOWN = 4
MOST_FAILED_CHECKS = 3  # After so many runs with a bad answer, the instructions are compared by words alone.


def propose_rules(
    lesson_store: LessonStore, notebooks: Notebooks, model: Model | None, reporter: Reporter, budget: Budget
) -> None:
    """Write the Lesson Candidates and proposals of the lessons that changed, and store the news of them."""
    proposer = Proposer(lesson_store, notebooks, model, reporter, is_run=True, writes_candidates=True)
    proposer.update(lessons.changed(lesson_store.db), budget)


class Proposer(Struct):
    """Brings lessons up to date, in a run or after a command of the user's."""

    lesson_store: LessonStore
    notebooks: Notebooks
    model: Model | None
    reporter: Reporter
    is_run: bool = False  # Only a run announces, and only a run may write a rule without approval.
    writes_candidates: bool = False

    def update(self, records: Sequence[LessonRecord], budget: Budget | None = None) -> list[News]:
        """Work out each lesson's state, write what follows from it, and commit. Return the news."""
        db = self.lesson_store.db
        changed = sorted(self.lesson_store.load(records), key=lambda lesson: lesson.rank)
        db.commit()
        unchecked = self._search_instructions(changed)

        items: list[News] = []
        folders: set[str] = set()
        for number, id in enumerate(lesson.id for lesson in changed):
            if number and budget and budget.is_spent("propose"):
                self.reporter.out_of_time("lessons still to propose")
                break
            # It is loaded again, since the user may be deciding on it meanwhile.
            (lesson,) = self.lesson_store.load(lessons.with_ids(db, [id]))
            folder_before = lesson.record.folder
            items += self._update_one(lesson, is_unchecked=id in unchecked)
            if lesson.record.was_proposed_here:
                folders |= {folder_before, lesson.record.folder}
            db.commit()

        for folder in sorted(folders - {""}):
            try:
                rewrite_pending(self.lesson_store, self.notebooks.editor, folder, self.notebooks.anchor_of(folder))
            except NoteError as error:
                self.reporter.warn(error)
        db.commit()
        return items

    def _search_instructions(self, changed: Sequence[Lesson]) -> set[str]:
        """Ask the model what is written already, and store its matches. Return the ids that must wait for an answer."""
        if not self.model:
            return set()
        by_root = defaultdict(list)
        for lesson in changed:
            if lesson.is_undecided and lesson.guidance and lesson.is_notable and not self._awaits_vetting(lesson):
                for root in dict.fromkeys(addressee.root for addressee in lesson.addressees):
                    by_root[root].append(lesson)

        matches: dict[str, list[MatchedSentence]] = {}
        faults: dict[str, ExtractorError] = {}
        for root, of_project in by_root.items():
            wordings = [lesson.guidance for lesson in of_project]
            try:
                answers = matches_by_model(self.model, self.lesson_store.instruction_files, root, wordings)
            except ExtractorError as fault:
                self._warn_of(fault)
                faults |= {lesson.id: fault for lesson in of_project}
                continue
            for lesson, found in zip(of_project, answers, strict=True):
                matches.setdefault(lesson.id, []).extend(found)
        return _store_matches(self.lesson_store.db, matches, faults)

    def _warn_of(self, fault: ExtractorError) -> None:
        if isinstance(fault, Unavailable) and fault.out_of_time:
            self.reporter.out_of_time("lessons still to check")
        else:
            self.reporter.fell_back(fault, "Proposals wait until it has compared them with your instructions.")

    def _awaits_vetting(self, lesson: Lesson) -> bool:
        """Return whether a lesson that is otherwise ready has yet to be vetted.

        A run with no model proposes what words alone have found. What a model found always needs a model's check.
        """
        if lesson.record.is_vetted or not lesson.is_undecided or not lesson.is_ready:
            return False
        if self.model or lesson.occurrences[-1].by_model:
            return True
        return lesson.record.awaits_model and not self.is_run

    def _update_one(self, lesson: Lesson, *, is_unchecked: bool) -> list[News]:
        """Set a lesson's state, act on it, and store it. One that waits for the model stays marked as changed."""
        record = lesson.record
        was_proposed = record.state == "proposed"
        told_until = record.told_until
        must_wait = is_unchecked or self._awaits_vetting(lesson)

        record.awaits_model = must_wait and lesson.is_ready and record.state == "open"
        if lesson.is_notable and lesson.is_in_instructions:
            record.state = IN_INSTRUCTIONS
            date_lines(record, lesson.instruction_lines)
        elif not (must_wait and record.state == IN_INSTRUCTIONS):
            record.state = "open" if lesson.lacks else "proposed"
        record.told_until = max(told_until, lesson.last_told)

        items: list[News] = []
        try:
            if lesson.occurrences and lesson.is_notable and not lesson.is_rejected:
                record.folder = str(self.notebooks.of(lesson.occurrences[-1].session.workspace).side_folder)
                items = self._follow_up(lesson, told_until, was_proposed)
        except NoteError as error:  # It stays changed, so the next run tries again.
            self.reporter.warn(error)
            return []
        if any(_shows_wording(item, lesson) for item in items):
            record.shown = lesson.as_shown
        lessons.save(self.lesson_store.db, record, changed=must_wait)
        if self.is_run:
            for item in items:
                news.add(self.lesson_store.db, item)
        return items

    def _follow_up(self, lesson: Lesson, told_until: float, was_proposed: bool) -> list[News]:
        """Write what a lesson's state calls for, and return the news. Raises NoteError."""
        if lesson.rule:
            return self._relapse(lesson, told_until)
        if lesson.status == IN_INSTRUCTIONS:
            return self._repeated_instruction(lesson, told_until)

        is_new = lesson.status == "proposed" and not was_proposed and not self._is_proposed_elsewhere(lesson)
        items = []
        note = write_candidate(self.lesson_store.db, self.notebooks, lesson) if self.writes_candidates else ""
        if note:
            items.append(self._news("candidate", lesson, lesson.words(), note))
        if lesson.status == "proposed":
            lesson.record.was_proposed_here = True
            written_directly = self._write_directly(lesson)
            if written_directly:
                items.append(written_directly)
            elif is_new:
                items.append(self._proposal(lesson))
        return items

    def _is_proposed_elsewhere(self, lesson: Lesson) -> bool:
        """Return whether another machine, or this one before its store was lost, has proposed it already."""
        if lesson.record.was_proposed_here:
            return False
        return read_page(self.notebooks.editor, lesson.record.folder).section(lesson.id) is not None

    def _relapse(self, lesson: Lesson, told_until: float) -> list[News]:
        """Return the news that a rule has had to be told again since `told_until`, if it has."""
        assert lesson.rule
        exposure = RuleExposure(self.lesson_store.db, self.lesson_store.projects, lesson.rule)
        relapses = [telling for telling in exposure.relapses(lesson.one_per_exchange) if telling.time > told_until]
        if not relapses:
            return []
        if not whereabouts(self.lesson_store.projects, lesson.rule).holds:
            return []
        if all(telling.origin != "incident" for telling in relapses):
            text = f"You said “{lesson.text}” again. It is a rule already, and you did not have to correct the agent."
            return [self._news("relapse", lesson, text)]
        advice = "Enforce it with a hook or a test."
        if lesson.suggested_guard:
            advice = f"A guard could back it. {remarks.replay_remark(lesson)} To see it: extractor show {lesson.id}"
        return [self._news("relapse", lesson, f"It happened again despite the rule “{lesson.text}” {advice}")]

    def _repeated_instruction(self, lesson: Lesson, told_until: float) -> list[News]:
        """Return the news that the human has repeated a line of their own instructions, if they have."""
        remark = remarks.repeat_remark(lesson)
        if lesson.last_told <= told_until or not remark:
            return []
        place = next(line.place for line in lesson.instruction_lines if line.kind == "loaded")
        offer = f"To reword or guard the line at {place}: extractor show {lesson.id}"
        return [self._news("ignored", lesson, f"{_safe_words(lesson)} {remark} {offer}")]

    def _write_directly(self, lesson: Lesson) -> News | None:
        """Make a rule of a proposal that needs no approval, if the user has allowed that."""
        if not self.is_run or not self.lesson_store.settings.config.rules.write_directly:
            return None
        if not _may_skip_approval(lesson):
            return None
        lesson.record.shown = lesson.as_shown  # The news of the rule gives its words.
        try:
            rule = approve(self.lesson_store, self.notebooks.editor, lesson, RuleChange()).rule
        except ExtractorError:  # Then it is proposed like any other.
            return None
        words = f"New rule: {rule.text} To take it out: extractor rules undo {rule.id}"
        return self._news("rule", lesson, words, rule.files[0].path if rule.files else "")

    def _proposal(self, lesson: Lesson) -> News:
        sentences = [f"Proposed: {_safe_words(lesson)}"]
        sentences += [f"It replaces the rule “{rule.text}”" for rule in lesson.replaces]
        sentences += [line.describe(quoting=False) for line in lesson.instruction_lines[:1]]
        if lesson.is_risky:
            sentences.append(f"To read it: extractor show {lesson.id}")
        elif lesson.instruction_lines:
            what, command = next(iter(lesson.offers_for(lesson.instruction_lines[0]).items()))
            sentences.append(f"{what}: {command}")
        else:
            sentences.append(f"To add it: extractor rules approve {lesson.id}")
        path = pending_file(self.notebooks.editor, lesson.record.folder)
        return self._news("proposal", lesson, " ".join(sentences), str(path))

    def _news(self, kind: Kind, lesson: Lesson, text: str, path: str = "") -> News:
        """Make an item of news that is as private as the most private of the lesson's projects."""
        private = self.lesson_store.settings.config.announce.exclude_projects
        sessions = (occurrence.session for occurrence in reversed(lesson.occurrences))
        session = max(sessions, key=lambda session: is_listed(private, session.project, session.folder, session.root))
        return News.of(session, kind, text, path, lesson.id, lesson.times)


def _store_matches(db: Db, matches: dict[str, list[MatchedSentence]], faults: dict[str, ExtractorError]) -> set[str]:
    """Store what the model found for each lesson, or that it failed. Return the ids that must wait for another try."""
    waiting = set()
    for record in lessons.with_ids(db, {*matches, *faults}):
        if record.id not in faults:
            record.matches = matches[record.id]
            record.failed_checks = 0
        elif isinstance(faults[record.id], BadAnswer):
            record.failed_checks += 1
        if record.id in faults and record.failed_checks < MOST_FAILED_CHECKS:
            waiting.add(record.id)
        lessons.save(db, record)
    db.commit()
    return waiting


def _safe_words(lesson: Lesson) -> str:
    """Describe a lesson for an announcement, which an agent may be given."""
    if lesson.is_risky:
        return f"{remarks.WITHHELD} ({lesson.project.name}) {lesson.frequency_text}"
    return lesson.words()


def _shows_wording(item: News, lesson: Lesson) -> bool:
    """Return whether an item of news counts as showing the user what they would approve."""
    if lesson.is_risky or not lesson.is_undecided:
        return False
    return item.kind != "candidate" or not lesson.record.shown  # Not every channel is told of candidates.


def _may_skip_approval(lesson: Lesson) -> bool:
    """Return whether a severe lesson recurs in one project, quotes the human at least once, and raises no doubt."""
    evidence = [said for occurrence in lesson.occurrences for said in occurrence.evidence]
    was_corrected = any(said.role == "user" for said in evidence)
    is_severe_pattern = lesson.recurs and lesson.severity == "high" and len(lesson.projects) == 1
    held_a_secret = any(MASK in said.text for said in evidence)
    needs_the_user = lesson.is_risky or lesson.record.was_undone or lesson.replaces or lesson.instruction_lines
    return is_severe_pattern and was_corrected and not held_a_secret and not needs_the_user


# Lesson Candidates.


def write_candidate(db: Db, notebooks: Notebooks, lesson: Lesson) -> str:
    """Add a lesson's one line to the note of the day on which it was last told. Return that note, or "" for none."""
    if lesson.record.lines or not lesson.deserves_candidate or lesson.is_risky or lesson.is_a_scrap:
        return ""
    if lesson.record.awaits_model and not lesson.is_standing:
        return ""
    if not any(_has_room(db, occurrence.exchange) for occurrence in lesson.occurrences):
        return ""

    told_on = dict.fromkeys((told.session.workspace, told.day) for told in reversed(lesson.occurrences))
    days = [notebooks.day(workspace, day) for workspace, day in list(told_on)[:DAYS_SEARCHED]]
    line = lesson.candidate_line()
    for day in days:
        if lesson.id in notebooks.markers(day, CANDIDATE_MARKER):
            lesson.record.lines[str(day.note)] = line
            return ""

    last_day = days[0]
    for note in notebooks.read(last_day):
        # Our own entry for a mistake quotes its lesson, and is no candidate.
        entries = candidate_entries(note) + [entry for entry in recorded_entries(note) if not entry.marker]
        if any(holds(entry.text, lesson.text) for entry in entries):
            return ""
    notebooks.add(last_day, Section.CANDIDATES, CANDIDATE_MARKER, {lesson.id: line})
    lesson.record.lines[str(last_day.note)] = line
    return str(last_day.note)


def _has_room(db: Db, exchange: str) -> bool:
    """Return whether an exchange may give another Lesson Candidate. A long list of orders must not flood a note."""
    if not exchange:
        return True
    taught = lessons.with_ids(db, [lesson_id for _, lesson_id in reminders.of_exchange(db, exchange)])
    return sum(bool(record.lines) for record in taught) < MOST_CANDIDATES_OF_A_TURN


# pending-rules.md.


def rewrite_pending_files(lesson_store: LessonStore, proposed_before: Iterable[LessonRecord] = ()) -> None:
    """Bring each `pending-rules.md` up to date that lists a proposal, or did so before a decision."""
    records = [*proposed_before, *lessons.proposed(lesson_store.db)]
    for folder in {record.folder for record in records if record.folder}:
        with suppress(NoteError):  # The file only mirrors the store.
            rewrite_pending(lesson_store, Editor(), folder, Path(folder))


def rewrite_pending(lesson_store: LessonStore, editor: Editor, folder: str, within: Path | None) -> None:
    """Bring our proposals in a folder's `pending-rules.md` up to date. `within` is never made anew. Raises NoteError.

    The user's edits stay, and so do the proposals of another machine that shares the file.
    """
    db = lesson_store.db
    path = pending_file(editor, folder)
    waiting = {lesson.id: lesson for lesson in lesson_store.proposals() if lesson.record.folder == folder}

    def change(old: bytes | None) -> bytes | None:
        page = Page.parse(old)
        has_text = bool(old and old.strip())
        listed = lesson_store.load(lessons.with_ids(db, [section.id for section in page.sections]))
        for lesson in listed:
            if lesson.record.was_proposed_here and lesson.id not in waiting:
                page.settle(lesson.id, lesson.guidance, lesson.text if lesson.rule else "")
        for lesson in waiting.values():
            was_deleted = has_text and lesson.record.listed_in == str(path) and not page.section(lesson.id)
            if not was_deleted:
                page.put(_proposal_of(lesson))
        if not has_text and not waiting:
            return None
        return page.encoded() if page.encoded() != old else None

    editor.update(path, change, within=within)
    lessons.set_listed_in(db, str(path), waiting)
    lesson_store.pending_pages.pop(folder, None)


def _proposal_of(lesson: Lesson) -> Proposal:
    """Return a lesson's section. The file lies among the notes, so no address or pipeline is copied into it."""
    facts = f"Project: {lesson.project.name}. {lesson.frequency_text} Severity: {lesson.severity}."
    is_reworded = bool(lesson.record.own_text)
    if lesson.is_risky and not is_reworded:
        lines = [escape(facts), "", f"To read it: extractor show {lesson.id}"]
        return Proposal(lesson.id, f"[{lesson.tag}] {remarks.WITHHELD}", lines)

    lines = [escape(facts), ""]
    advice = remarks.replacement_remarks(lesson) + remarks.written_remarks(lesson) + remarks.guard_remarks(lesson)
    for remark in advice:
        lines += [escape(_with_command_as_code(remark)), ""]
    for telling in lesson.one_per_exchange[-QUOTATIONS_SHOWN:]:
        said = telling.quotation
        if said:
            words = defused(clip(said.text, 200))
            lines.append("- " + escape(f"{telling.day}, {said.speaker}: “{words}” ({said.place})"))
    return Proposal(lesson.id, f"[{lesson.tag}] {escape(lesson.text)}", lines, is_reworded)


def _with_command_as_code(remark: str) -> str:
    """Put backticks round the command that ends a remark, so that escaping leaves it fit to copy."""
    return re.sub(r": ((?:extractor|printf) [^`]+)$", r": `\1`", remark)
