"""Writes Lesson Candidates into the notes, and stages proposals in `pending-rules.md`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from extractor.agents.known import instructions, loaded_files
from extractor.bundled import bundled
from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError
from extractor.judges.model.questions import held_by
from extractor.lessons.decisions import approve
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.models import Model
from extractor.notes.editor import Editor
from extractor.notes.entries import LESSON_MARKER, escape, marker
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.notes.sections import candidate_entries, lesson_entries
from extractor.outcome import Budget, Reporter
from extractor.rules.effect import RuleExposure
from extractor.rules.rulebook import RuleChange, as_flag, as_it_stands, is_clean
from extractor.settings import is_listed
from extractor.store import lessons, news
from extractor.store.lessons import IN_INSTRUCTIONS, State
from extractor.store.news import Kind, News
from extractor.transcript.redaction import MASK, redact
from extractor.transcript.text import clip
from extractor.wording.likeness import holds

# A lesson's one line under Lesson Candidates, in the note of the day on which it was last told.

DAYS_SEARCHED = 10


def write_candidate(notebooks: Notebooks, lesson: Lesson) -> str:
    """The note that it was added to, or "" if it needs no line. Raises NoteError."""
    is_fit = lesson.guidance and is_clean(lesson.text) and not lesson.record.is_one_off and not lesson.is_overruled
    if lesson.record.lines or not is_fit or not (lesson.recurs or lesson.is_standing or lesson.replaces):
        return ""
    told = dict.fromkeys((each.session.workspace, each.day) for each in reversed(lesson.occurrences))
    days = [notebooks.day(*each) for each in list(told)[:DAYS_SEARCHED]]
    for day in days:
        if lesson.id in notebooks.markers(day, LESSON_MARKER):  # Written before the store was lost.
            lesson.record.lines[str(day.note)] = lesson.line()
            return ""
    for note in notebooks.read(days[0]):
        # Our own entry for a mistake quotes its lesson, and is no candidate.
        entries = candidate_entries(note) + [entry for entry in lesson_entries(note) if not entry.marker]
        if any(holds(entry.text, lesson.text) for entry in entries):
            return ""
    notebooks.add(days[0], Section.CANDIDATES, LESSON_MARKER, {lesson.id: lesson.line()})
    lesson.record.lines[str(days[0].note)] = lesson.line()
    return str(days[0].note)


# Lessons that the agents' instructions hold already. If the human still has to say one, it is being ignored.


def already_instructed(some: Sequence[Lesson], model: Model | None, reporter: Reporter) -> set[str]:
    """The ids of those that every agent which was told them finds in its instructions."""
    read = cache(instructions)
    doubtful = defaultdict(list)
    for lesson in some:
        for text in {read(*reader) for reader in _readers(lesson)}:
            if marker("rule", lesson.id) not in text and not holds(text, lesson.text):
                doubtful[text].append(lesson)
    lacking = set()
    for text, unsure in doubtful.items():
        held: set[str] = set()
        try:
            held = held_by(model, text, [lesson.text for lesson in unsure]) if model and text.strip() else held
        except ExtractorError as fault:
            reporter.fell_back(fault, "The agents' instructions were checked by their words.")
        lacking |= {lesson.id for lesson in unsure if lesson.text not in held}
    return {lesson.id for lesson in some} - lacking


def ignored(lesson: Lesson) -> str:
    """Words for a lesson that is in the instructions and was told all the same, or "" if nothing shows that."""
    files = {file for reader in _readers(lesson) for file in loaded_files(*reader)}
    if files and all(file.stat().st_mtime < lesson.last_told for file in files):
        return "It was in the agent's instructions when you last had to say it, so it is being ignored."
    return (
        "If it was in the agent's instructions when you had to repeat it, it is being ignored." if lesson.recurs else ""
    )


def _readers(lesson: Lesson) -> Iterator[tuple[str, Path | None]]:
    for agent, identity in {(each.session.agent, each.session.identity) for each in lesson.occurrences}:
        yield agent, Path(identity) if Path(identity).is_absolute() else None


# `pending-rules.md`. Another machine may stage its proposals in the same file, so each rewrites only its own.

NAME = "pending-rules.md"
OTHER_NAME = "pending-rules-extractor.md"  # For when the user has a file of the first name.
QUOTED = 4

_OUR_WORDS = b"lesson-extractor rewrites this file"
_PROPOSAL = re.compile(r"^## ([0-9a-f]{8,16}): .*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)


def pending_file(editor: Editor, folder: str) -> Path:
    page = editor.read(Path(folder, NAME))
    return Path(folder, OTHER_NAME if page and page.strip() and _OUR_WORDS not in page else NAME)


def staged_in(editor: Editor, folder: str) -> set[str]:
    return set(_proposals_in(editor.read(pending_file(editor, folder))))


def rewrite_pending(lesson_store: LessonStore, editor: Editor, folder: str, within: Path | None) -> None:
    """`within` is the folder that must not be made anew. Raises NoteError."""
    ours = {each.id: _proposal(each) for each in lesson_store.proposals() if each.record.folder == folder}
    template = bundled(f"notes_templates/{NAME}").read_text(encoding="utf-8")

    def change(old: bytes | None) -> bytes | None:
        staged = _proposals_in(old)
        once_ours = {record.id for record in lessons.with_ids(lesson_store.db, staged) if record.was_staged}
        proposals = ours | {id: text for id, text in staged.items() if id not in once_ours and id not in ours}
        page = template.format(proposals="\n".join(proposals.values()) or "Nothing is waiting.\n").encode()
        return page if page != old and (old or proposals) else None

    editor.update(pending_file(editor, folder), change, within=within)


def _proposals_in(page: bytes | None) -> dict[str, str]:
    text = (page or b"").decode(errors="replace").replace("\r\n", "\n")
    return {match[1]: f"{match[0].rstrip()}\n" for match in _PROPOSAL.finditer(text)}


def _proposal(lesson: Lesson) -> str:
    facts = [f"Project: {lesson.project.name}.", lesson.frequency_text, f"Severity: {lesson.severity}."]
    facts += [f"It replaces the rule “{rule.text}”" for rule in lesson.replaces]
    facts += [f"A guard could back it: `{as_flag(guard)}`."] if (guard := lesson.suggested_guard) else []
    quotes = [
        "- " + escape(redact(f"{reminder.day}, {one.speaker}: “{clip(one.text, 200)}” ({one.place})"))
        for reminder in lesson.one_per_exchange[-QUOTED:]
        if (one := reminder.quotation)
    ]
    return "\n".join(
        [f"## {lesson.id}: [{lesson.tag}] {escape(lesson.text)}", "", escape(redact(" ".join(facts))), "", *quotes, ""]
    )


# What follows when a lesson has changed: its Lesson Candidate, its proposal, or word that its rule was broken.


def propose_rules(
    lesson_store: LessonStore, notebooks: Notebooks, model: Model | None, reporter: Reporter, budget: Budget
) -> None:
    """Write the Lesson Candidates and proposals of the lessons that changed, and store the news of them."""
    writes_rules = lesson_store.settings.config.rules.write_directly
    proposing = Proposing(lesson_store, notebooks, reporter, writes_candidates=True, writes_rules=writes_rules)
    for item in proposing.news(model, budget):
        news.add(lesson_store.db, item)
    lesson_store.db.commit()


class Proposing(Struct):
    lesson_store: LessonStore
    notebooks: Notebooks
    reporter: Reporter
    writes_candidates: bool = False
    writes_rules: bool = False  # Those that may skip approval.
    only: set[str] | None = None  # Other lessons are left to the run that may be at work on them.

    def news(self, model: Model | None = None, budget: Budget | None = None) -> Iterator[News]:
        """Bring every changed lesson up to date. The caller keeps each item before it asks for the next."""
        db = self.lesson_store.db
        records = lessons.changed(db) if self.only is None else lessons.with_ids(db, self.only)
        changed = sorted(self.lesson_store.load(records), key=lambda each: each.rank)
        undecided = [each for each in changed if each.occurrences and each.status not in ("approved", "rejected")]
        db.commit()
        instructed = already_instructed(
            [each for each in undecided if each.guidance and each.is_notable], model, self.reporter
        )
        folders = set()
        for number, id in enumerate(each.id for each in changed):
            if number and budget and budget.is_spent("propose"):
                self.reporter.out_of_time("lessons still to propose")
                break
            # Loaded again, since the user may be deciding on it meanwhile.
            (lesson,) = self.lesson_store.load(lessons.with_ids(db, [id]))
            folder_before = lesson.record.folder
            try:
                yield from self._follow(
                    lesson, IN_INSTRUCTIONS if id in instructed else "open" if lesson.lacks else "proposed"
                )
                lessons.save(db, lesson.record, changed=False)
            except NoteError as error:
                self.reporter.warn(error)
            folders |= {folder_before, lesson.record.folder} if lesson.record.was_staged else set()
            db.commit()
        for folder in sorted(folders - {""}):
            try:
                rewrite_pending(self.lesson_store, self.notebooks.editor, folder, self.notebooks.anchor_of(folder))
            except NoteError as error:
                self.reporter.warn(error)

    def _follow(self, lesson: Lesson, state: State) -> Iterator[News]:
        record, editor = lesson.record, self.notebooks.editor
        state_before, told_until = record.state, record.told_until
        record.state, record.told_until = state, max(told_until, lesson.last_told)
        if not lesson.occurrences or not lesson.is_notable:
            return
        record.folder = str(self.notebooks.of(lesson.occurrences[-1].session.workspace).side_folder)
        if lesson.rule:
            again = RuleExposure(self.lesson_store.db, self.lesson_store.projects, lesson.rule).relapses(
                lesson.one_per_exchange
            )
            if again and again[-1].time > told_until and as_it_stands(editor, lesson.rule):
                yield self._item(
                    "relapse", lesson, f"It happened again despite the rule “{lesson.text}” {_enforce(lesson, 'edit')}"
                )
        elif lesson.status == IN_INSTRUCTIONS:
            if lesson.last_told > told_until and (words := ignored(lesson)):
                yield self._item("ignored", lesson, f"{lesson.words()} {words} {_enforce(lesson, 'approve')}")
        elif not lesson.is_rejected:
            if self.writes_candidates and (note := write_candidate(self.notebooks, lesson)):
                yield self._item("candidate", lesson, lesson.words(), note)
            if state == "proposed":
                yield from self._propose(lesson, is_new=state_before != state)

    def _propose(self, lesson: Lesson, *, is_new: bool) -> Iterator[News]:
        editor, folder = self.notebooks.editor, lesson.record.folder
        lesson.record.was_staged = True
        if self.writes_rules and _may_skip_approval(lesson):
            with suppress(ExtractorError):  # Then it is proposed like any other.
                rule = approve(self.lesson_store, editor, lesson, RuleChange()).rule
                words = f"New rule: {rule.text} To take it out: extractor rules undo {rule.id}"
                yield self._item("rule", lesson, words, rule.files[0].path)
                return
        if is_new and lesson.id not in staged_in(editor, folder):
            instead = "".join(f" It replaces the rule “{rule.text}”" for rule in lesson.replaces)
            words = f"Proposed: {lesson.words()}{instead} To add it: extractor rules approve {lesson.id}"
            yield self._item("proposal", lesson, words, str(pending_file(editor, folder)))

    def _item(self, kind: Kind, lesson: Lesson, text: str, path: str = "") -> News:
        """It is as private as the most private of the lesson's projects."""
        private = self.lesson_store.settings.config.announce.exclude_projects
        sessions = (reminder.session for reminder in reversed(lesson.occurrences))
        session = max(sessions, key=lambda each: is_listed(private, each.project, each.folder, each.root))
        return News.of(session, kind, text, path, lesson.id, lesson.times)


def _enforce(lesson: Lesson, command: str) -> str:
    if guard := lesson.suggested_guard:
        return f"Enforce it with a hook or a test: extractor rules {command} {lesson.id} {as_flag(guard)}"
    return "Enforce it with a hook or a test."


def _may_skip_approval(lesson: Lesson) -> bool:
    """A high-severity pattern in one project, which the human corrected, with nothing masked in its evidence."""
    evidence = [one for reminder in lesson.occurrences for one in reminder.evidence]
    is_clean = any(one.role == "user" for one in evidence) and not any(MASK in one.text for one in evidence)
    is_severe = lesson.recurs and lesson.severity == "high" and len(lesson.projects) == 1
    return is_severe and is_clean and not lesson.record.was_undone and not lesson.replaces
