"""Incidents → cross-check → note.

A finding is marked `writing` before its note is touched and `added` after. A run that dies between the two leaves
the next one to look for the entry's marker, so nothing is lost and nothing is written twice.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.notes.entries import escape, marker
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.notes.locate import Notebook
from extractor.notes.matching import covering_entry
from extractor.notes.sections import Entry, lesson_entries, markers
from extractor.outcome import Progress
from extractor.stages.context import Run
from extractor.store import findings
from extractor.store.findings import Finding
from extractor.store.news import News
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.wording.words import COMMON_WORDS

CLAUDE_TIME_SHARE = 0.8
TIME_SHARE = 0.88


class Day(Struct, frozen=True):
    """One day in one notebook."""

    notebook: Notebook
    date: date

    def read(self, run: Run) -> list[bytes]:
        """All of the day's notes that exist."""
        paths = [self.notebook.note_for(self.date), *self.notebook.related(self.date)]
        return [note for path in paths if (note := run.editor.read(path))]

    def markers(self, run: Run, kind: str) -> set[str]:
        return {id for note in self.read(run) for id in markers(note, kind)}

    def add(self, run: Run, section: Section, kind: str, lines: dict[str, str]) -> None:
        """Add lines, by their marker's id, unless the note has that marker by the time that it is written."""

        def change(note: bytes | None) -> bytes | None:
            present = markers(note or b"", kind)
            missing = [line for id, line in lines.items() if id not in present]
            return self.notebook.with_lines(self.date, note, section, missing) if missing else None

        run.editor.update(self.notebook.note_for(self.date), change)


def by_day(run: Run, pending: Iterable[Finding]) -> dict[Day, list[Finding]]:
    days = defaultdict(list)
    for finding in pending:
        try:
            days[Day(run.notebook_for(finding.incident.session), date.fromisoformat(finding.day))].append(finding)
        except NoteError as error:
            run.warn(error)
    return days


def write_entries(run: Run, pending: list[Finding]) -> None:
    for number, (day, found) in enumerate((days := by_day(run, pending)).items()):
        if number and run.is_past(TIME_SHARE):
            run.warn(ExtractorError("backlog", "Time ran out with notes still to write.", "The next run goes on."))
            return
        run.tell(Progress(f"writing the note for {day.date}", number, len(days)))
        try:
            _cross_check(run, day, found)
            _write(run, day, [finding for finding in found if finding.status == "writing"])
        except NoteError as error:
            run.warn(error)
        run.db.commit()


def follow_new_folder(run: Run) -> None:
    """Check the findings of a span that was asked for afresh, if their day's note is now another one.

    An entry that is no longer in the old note may have been deleted by the user, and so stays away.
    """
    settled = (each for each in findings.with_ids(run.db, run.met) if each.status in ("added", "documented"))
    for day, found in by_day(run, settled).items():
        with suppress(NoteError):  # Then nothing shows that the entry is still wanted.
            path = day.notebook.note_for(day.date).resolve()
            for finding in (each for each in found if Path(each.note).resolve() != path):
                old = run.editor.read(Path(finding.note))
                is_wanted = old and (finding.status == "documented" or is_marked(finding, markers(old, "lesson")))
                if is_wanted and not is_marked(finding, day.markers(run, "lesson")):
                    findings.save(run.db, Finding(finding.id, "new", finding.day, finding.incident, finding.touched))


def is_marked(finding: Finding, ids: set[str]) -> bool:
    """Any of its exchanges may have given the id, if the entry came from the other judge or before a lost store."""
    short = {key[:8] for key in finding.incident.exchanges} if len(finding.id) == 8 else set()
    return not ids.isdisjoint({finding.id, *short, *finding.incident.exchanges})


def _cross_check(run: Run, day: Day, found: list[Finding]) -> None:
    path = day.notebook.note_for(day.date)
    ours = day.markers(run, "lesson")
    unmarked = [finding for finding in found if finding.status == "new" and not is_marked(finding, ours)]
    # Our own entries cover nothing: the same error in another session is a recurrence.
    entries = (
        [entry for note in day.read(run) for entry in lesson_entries(note) if not entry.marker] if unmarked else []
    )
    covers = dict(zip((finding.id for finding in unmarked), _covering(run, unmarked, entries, path), strict=True))
    for finding in found:
        if cover := covers.get(finding.id):
            finding.status, finding.entry = "documented", clip(one_line(redact(cover.text)), 300)
        elif finding.status == "new" and finding.id not in covers:
            finding.status, finding.recovered = "added", True
        else:
            finding.status = "writing"
        if finding.status != "documented" and not finding.entry:
            finding.postmortem = str(postmortem_path(day.notebook, finding)) if finding.incident.significant else ""
            finding.entry = _entry(run, finding, path)
        finding.note = str(path)
        findings.save(run.db, finding)
        run.met.add(finding.id)
    run.db.commit()


def _covering(run: Run, found: list[Finding], entries: list[Entry], note: Path) -> list[Entry | None]:
    if entries and run.claude:
        from extractor.judges.claude.crosscheck import covering_entries

        run.claude.deadline = run.moment(CLAUDE_TIME_SHARE)
        try:
            places = covering_entries(run.claude, [each.incident for each in found], [entry.text for entry in entries])
            return [None if place is None else entries[place] for place in places]
        except ExtractorError as fault:
            if all(problem.code != fault.code for problem in run.outcome.warnings):
                run.warn(ExtractorError(fault.code, f"{fault.message} The note was checked by its words.", fault.fix))
    wrote = [any(name.endswith(note.name) for name in each.touched) for each in found]
    return [
        covering_entry(each.incident, entries, agent_wrote_note=did) for each, did in zip(found, wrote, strict=True)
    ]


def _write(run: Run, day: Day, found: list[Finding]) -> None:
    if found:
        day.add(run, Section.MISTAKES, "lesson", {finding.id: finding.entry for finding in found})
    for finding in found:
        finding.status = "added"
        findings.save(run.db, finding)
        session = finding.incident.session
        run.add_news(News("entry", _words(run, finding), finding.note, session.project, session.folder))
        run.added.add(finding.id)


def _words(run: Run, finding: Finding) -> str:
    incident = finding.incident
    when = run.local(incident.session, incident.time)
    return one_line(f"{when:%H:%M} {redact(incident.session.project)}: {incident.summary} {incident.lesson}")


def _entry(run: Run, finding: Finding, note: Path) -> str:
    first = finding.incident.evidence[0]
    where = redact(f"session {first.session}" if first.session else Path(first.path).name)
    link = f" [post-mortem]({quote(os.path.relpath(finding.postmortem, note.parent))})" if finding.postmortem else ""
    return f"{escape(f'{_words(run, finding)} ({where}:{first.line})')}{link} {marker('lesson', finding.id)}"


def postmortem_path(notebook: Notebook, finding: Finding) -> Path:
    incident = finding.incident
    words = re.findall(r"[a-z]{3,14}", f"{redact(incident.session.project)} {incident.summary}".lower())
    telling = dict.fromkeys(word for word in words if word not in COMMON_WORDS | {"user", "agent", "asked", "right"})
    return notebook.extras / "postmortems" / f"{'-'.join([finding.day, *list(telling)[:6], finding.id])}.md"
