"""Cross-checks each new mistake against its day's note, and writes the missing entries and post-mortems."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from extractor.bundled import bundled
from extractor.daily_notes import Day, Notebooks
from extractor.errors import ExtractorError
from extractor.judges.model.questions import covering_entries
from extractor.lessons.filing import reminder_of
from extractor.models import Model
from extractor.notes.editor import Editor
from extractor.notes.entries import ENTRY_MARKER, LESSON_MARKER, escape, marker
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.notes.locate import Notebook
from extractor.notes.matching import covering_entry
from extractor.notes.sections import Entry, lesson_entries, markers
from extractor.outcome import Budget, Reporter
from extractor.rules.rulebook import is_clean
from extractor.settings import Settings
from extractor.settings.times import DAY
from extractor.sources.openclaw_settings import local_time
from extractor.stages import Run
from extractor.store import findings, lessons, news, notebooks, reminders
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.news import News
from extractor.transcript.incidents import MODEL, Evidence
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.wording.words import terms

# Post-mortems for significant failures. What the transcript does not show is left as an open question.


def postmortem_path(notebook: Notebook, finding: Finding) -> Path:
    incident = finding.incident
    words = re.findall(r"[a-z]{3,14}", redact(f"{incident.session.project} {incident.summary}").lower())
    telling = dict.fromkeys(word for word in words if terms(word))
    return notebook.side_folder / "postmortems" / f"{'-'.join([finding.day, *list(telling)[:6], finding.id])}.md"


def write_postmortem(settings: Settings, editor: Editor, notebook: Notebook, finding: Finding) -> News:
    """Write it once. A file that is there already is the user's to keep."""
    session = finding.incident.session
    finding.postmortem = finding.postmortem or str(postmortem_path(notebook, finding))
    page = _page(settings, finding).encode()
    editor.update(Path(finding.postmortem), lambda old: page if old is None else None, within=notebook.required_folder)
    finding.has_postmortem = True
    words = f"Post-mortem for a significant failure in {redact(session.project)} on {finding.day}."
    return News.of(session, "postmortem", words, finding.postmortem, finding=finding.id)


def _page(settings: Settings, finding: Finding) -> str:
    import frontmatter

    incident = finding.incident
    project = redact(incident.session.project)

    def told(text: str, question: str) -> str:
        if not text:
            return f"Open question: {question} The transcript does not show it."
        return escape(text if incident.judge == MODEL else f"The agent said: “{text.strip('“”')}”")

    def step(one: Evidence) -> str:
        when = local_time(settings, incident.session.agent, one.time)
        return "- " + escape(redact(f"{when:%H:%M} {one.speaker}: “{one.text}” ({one.place})"))

    guidance = reminder_of(finding).guidance
    turns = {(one.time, one.line, one.role): one for one in [*incident.context, *incident.evidence]}
    body = (
        bundled("notes_templates/postmortem.md")
        .read_text(encoding="utf-8")
        .format(
            title=escape(f"{project}, {finding.day}"),
            summary=escape(redact(incident.summary)),
            timeline="\n".join(step(turns[place]) for place in sorted(turns)),
            cause=told(incident.cause, "why did it happen?"),
            fix=told(incident.fix, "how was it put right?"),
            prevention=escape(guidance)
            if guidance and is_clean(guidance)
            else told("", "what would stop it from happening again?"),
        )
    )
    post = frontmatter.Post(
        body,
        incident=finding.id,
        date=date.fromisoformat(finding.day),
        project=escape(project),
        agent=incident.session.agent,
        severity=incident.severity,
        note=Path(finding.note).name,
    )
    return f"{frontmatter.dumps(post, sort_keys=False)}\n"


# Which of a day's new mistakes its note records already.


def covers(
    found: Sequence[Finding], notes: Sequence[bytes], path: Path, model: Model | None, reporter: Reporter
) -> list[Entry | None]:
    """For each finding, the entry that covers it. Ours cover nothing: the same error again is a recurrence."""
    entries = [entry for note in notes for entry in lesson_entries(note) if not entry.marker] if found else []
    if entries and model:
        try:
            places = covering_entries(model, [each.incident for each in found], [entry.text for entry in entries])
            return [None if place is None else entries[place] for place in places]
        except ExtractorError as fault:
            reporter.fell_back(fault, "The note was checked by its words.")
    return [
        covering_entry(each.incident, entries, agent_wrote_note=any(name.endswith(path.name) for name in each.touched))
        for each in found
    ]


# Incidents → cross-check → note.
#
# A finding is marked `writing` before its note is touched and `added` after. A run that dies between the two leaves
# the next one to look for the entry's marker, so nothing is lost and nothing is written twice.


def write_entries(run: Run, notebooks: Notebooks, model: Model | None) -> None:
    """Cross-check each new finding against its day's note, and write the missing entries and post-mortems."""
    restore_replaced(run.db, notebooks)
    if run.since is not None:
        follow_new_folder(run.db, notebooks, run.met)
    pending = [
        finding
        for finding in findings.unfinished(run.db)
        if not run.settings.excludes(run.projects.place(finding.incident.session)) and not _is_postponed(run, finding)
    ]
    write_findings(run, notebooks, pending, model)


def _is_postponed(run: Run, finding: Finding) -> bool:
    """Return whether only the offline judge has seen this mistake of a backfill, and the model is yet to."""
    incident = finding.incident
    return finding.status == "new" and incident.judge != MODEL and not run.postponed.isdisjoint(incident.exchanges)


def write_findings(run: Run, notebooks: Notebooks, pending: list[Finding], model: Model | None = None) -> None:
    """Write these findings into their notes, and add each entry and post-mortem to the news."""
    writing = Writing(run.db, run.settings, notebooks, run.reporter, run.met, run.added)
    for item in writing.news(pending, model, run.budget):
        news.add(run.db, item)
    run.db.commit()


class Writing(Struct):
    db: Db
    settings: Settings
    notebooks: Notebooks
    reporter: Reporter
    settled: set[str] = set()  # The ids of the findings that were cross-checked,
    added: set[str] = set()  # and of those that were written.

    def news(
        self, pending: Iterable[Finding], model: Model | None = None, budget: Budget | None = None
    ) -> Iterator[News]:
        """Write what is missing, and hand each mistake on to be filed. The caller keeps each item as it comes."""
        for number, (day, found) in enumerate((days := self._by_day(pending)).items()):
            if number and budget and budget.is_spent("write"):
                self.reporter.out_of_time("notes still to write")
                break
            self.reporter.progress(f"writing the note for {day.date}", number, len(days))
            try:
                self._cross_check(day, [finding for finding in found if finding.status in ("new", "writing")], model)
                yield from self._write(day, [finding for finding in found if finding.status == "writing"])
                yield from self._hand_on(day, found)
            except NoteError as error:
                self.reporter.warn(error)
            self.db.commit()

    def _by_day(self, pending: Iterable[Finding]) -> dict[Day, list[Finding]]:
        days = defaultdict(list)
        for finding in pending:
            try:
                days[self.notebooks.day(finding.incident.session.workspace, finding.day)].append(finding)
            except NoteError as error:
                self.reporter.warn(error)
        self.db.commit()
        return days

    def _cross_check(self, day: Day, found: list[Finding], model: Model | None) -> None:
        ours = self.notebooks.markers(day, ENTRY_MARKER)
        unmarked = [finding for finding in found if finding.status == "new" and not finding.is_marked(ours)]
        entries = covers(unmarked, self.notebooks.read(day), day.note, model, self.reporter)
        covered = dict(zip((finding.id for finding in unmarked), entries, strict=True))
        for finding in found:
            if cover := covered.get(finding.id):
                finding.status, finding.entry = "documented", clip(one_line(redact(cover.text)), 300)
            elif finding.status == "new" and finding.id not in covered:
                finding.status, finding.recovered = "added", True
            else:
                finding.status = "writing"
            # One that has waited is worded afresh, in case the config has gained a secret.
            if finding.status != "documented" and not (finding.entry and finding.is_marked(ours)):
                is_linked = finding.incident.significant and not finding.postmortem
                finding.postmortem = str(postmortem_path(day.notebook, finding)) if is_linked else finding.postmortem
                finding.entry = self._entry(finding, day.note)
            finding.note = str(day.note)
            findings.save(self.db, finding)
            self.settled.add(finding.id)
        self.db.commit()

    def _write(self, day: Day, found: list[Finding]) -> Iterator[News]:
        if found:
            self.notebooks.add(day, Section.MISTAKES, ENTRY_MARKER, {finding.id: finding.entry for finding in found})
        for finding in found:
            finding.status = "added"
            findings.save(self.db, finding)
            self.added.add(finding.id)
            yield News.of(finding.incident.session, "entry", self._words(finding), finding.note, finding=finding.id)

    def _hand_on(self, day: Day, found: list[Finding]) -> Iterator[News]:
        for finding in found:
            is_ours = finding.status == "added" and not finding.recovered
            if is_ours and finding.incident.significant and not finding.has_postmortem:
                yield write_postmortem(self.settings, self.notebooks.editor, day.notebook, finding)
            reminders.add(self.db, reminder_of(finding))
            finding.is_filed = True
            findings.save(self.db, finding)

    def _words(self, finding: Finding) -> str:
        incident = finding.incident
        when = local_time(self.settings, incident.session.agent, incident.time)
        return one_line(
            f"{when:%H:%M} {redact(incident.session.project)}: {redact(incident.summary)} {redact(incident.advice)}"
        )

    def _entry(self, finding: Finding, note: Path) -> str:
        first = finding.incident.evidence[0]
        where = redact(f"session {first.session}" if first.session else Path(first.path).name)
        link = (
            f" [post-mortem]({quote(os.path.relpath(finding.postmortem, note.parent))})" if finding.postmortem else ""
        )
        return f"{escape(f'{self._words(finding)} ({where}:{first.line})')}{link} {marker(ENTRY_MARKER, finding.id)}"


# What has become of the entries that were written before.

WATCHED_FOR = 3 * DAY


def restore_replaced(db: Db, notes: Notebooks) -> None:
    """A template plugin may replace a note just after we created it. Then our lines are written once more."""
    for new in notebooks.new_since(db, time.time() - WATCHED_FOR):
        with suppress(NoteError):  # The next run looks again.
            day = notes.day(new.workspace, new.day)
            note = notes.editor.read(Path(new.path))
            if note is not None and str(day.note) == new.path and day.notebook.looks_replaced(day.date, note):
                entries = {each.id: each.entry for each in findings.in_note(db, new.path)}
                rejected = lessons.rejected(db)
                lines = {
                    each.id: each.lines[new.path] for each in lessons.in_note(db, new.path) if each.id not in rejected
                }
                notes.add(day, Section.MISTAKES, ENTRY_MARKER, entries)
                notes.add(day, Section.CANDIDATES, LESSON_MARKER, lines)
                notebooks.forget_new(db, new.path)
    db.commit()


def follow_new_folder(db: Db, notes: Notebooks, ids: Iterable[str]) -> None:
    """Have these findings checked afresh, if their day's note is now another one.

    An entry that is no longer in the old note may have been deleted by the user, and so stays away.
    """
    for finding in (each for each in findings.with_ids(db, ids) if each.status in ("added", "documented")):
        with suppress(NoteError):  # Then nothing shows that the entry is still wanted.
            day = notes.day(finding.incident.session.workspace, finding.day)
            if Path(finding.note).resolve() != day.note.resolve() and (old := notes.editor.read(Path(finding.note))):
                is_wanted = finding.status == "documented" or finding.is_marked(markers(old, ENTRY_MARKER))
                if is_wanted and not finding.is_marked(notes.markers(day, ENTRY_MARKER)):
                    findings.save(
                        db, Finding(finding.id, "new", finding.day, finding.incident, finding.touched, finding.ordinal)
                    )
                    reminders.touch(db, finding.id)


def status_now(notes: Notebooks, finding: Finding) -> str:
    """For an entry that an earlier run wrote: `documented` while it is there, and `dismissed` once it was deleted."""
    with suppress(ExtractorError):
        day = notes.day(finding.incident.session.workspace, finding.day)
        return "documented" if finding.is_marked(notes.markers(day, ENTRY_MARKER)) else "dismissed"
    return "documented"
