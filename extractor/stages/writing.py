"""Incidents → cross-check → note.

A finding is marked `writing` before its note is touched and `added` after. A run that dies between the two leaves
the next one to look for the entry's marker, so nothing is lost and nothing is written twice.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from extractor.budget import Budget
from extractor.lessons.filing import reminder_of
from extractor.lessons.notebooks import Day, Notebooks
from extractor.lessons.postmortems import postmortem_path, write_postmortem
from extractor.models import Model
from extractor.notes.entries import escape, marker
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.stages.crosscheck import covers
from extractor.store import findings, reminders
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.news import News
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line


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
        ours = self.notebooks.markers(day, "lesson")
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
            self.notebooks.add(day, Section.MISTAKES, "lesson", {finding.id: finding.entry for finding in found})
        for finding in found:
            finding.status = "added"
            findings.save(self.db, finding)
            self.added.add(finding.id)
            yield News.of(finding.incident.session, "entry", self._words(finding), finding.note)

    def _hand_on(self, day: Day, found: list[Finding]) -> Iterator[News]:
        for finding in found:
            is_ours = finding.status == "added" and not finding.recovered
            if is_ours and finding.incident.significant and not finding.has_postmortem:
                yield write_postmortem(self.settings, self.notebooks.editor, day.notebook, finding)
            reminders.add(self.db, reminder_of(finding))
            finding.followed = True
            findings.save(self.db, finding)

    def _words(self, finding: Finding) -> str:
        incident = finding.incident
        when = local_time(self.settings, incident.session.agent, incident.time)
        return one_line(
            f"{when:%H:%M} {redact(incident.session.project)}: {redact(incident.summary)} {redact(incident.lesson)}"
        )

    def _entry(self, finding: Finding, note: Path) -> str:
        first = finding.incident.evidence[0]
        where = redact(f"session {first.session}" if first.session else Path(first.path).name)
        link = (
            f" [post-mortem]({quote(os.path.relpath(finding.postmortem, note.parent))})" if finding.postmortem else ""
        )
        return f"{escape(f'{self._words(finding)} ({where}:{first.line})')}{link} {marker('lesson', finding.id)}"
