"""Writes each new mistake into its day's note, unless the note has it already.

A finding is marked `writing` before its note is touched, and `added` after. A run that dies between the two leaves
the next one to look for the entry's marker, so nothing is lost and nothing is written twice.
"""

import os
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from extractor.daily_notes import Day, Notebooks
from extractor.errors import ExtractorError
from extractor.lessons.filing import reminder_of
from extractor.models import Model
from extractor.notes.entries import CANDIDATE_MARKER, ENTRY_MARKER, escape, marker
from extractor.notes.errors import NoteError
from extractor.notes.headings import Section
from extractor.notes.sections import markers
from extractor.settings import Settings
from extractor.sources.openclaw_settings import local_time
from extractor.stages import Run
from extractor.stages.cross_check import cross_check
from extractor.stages.postmortems import postmortem_path, write_postmortem
from extractor.store import findings, lessons, news, reminders
from extractor.store import notebooks as stored_notebooks
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.news import News
from extractor.store.notebooks import NewNote
from extractor.transcript.incidents import MODEL_JUDGE
from extractor.transcript.redaction import redact, redact_known
from extractor.transcript.text import clip, one_line
from extractor.wording.risky import defused, is_risky

COVER_CHARS = 300  # How much is kept of the user's own entry for a mistake.


def write_entries(run: Run, notebooks: Notebooks, model: Model | None) -> None:
    """Cross-check each new finding against its day's note, and write the missing entries and post-mortems."""
    _restore_replaced_notes(run.db, notebooks)
    if run.since is not None:
        _follow_new_folder(run, notebooks)
    pending = [
        finding
        for finding in findings.unfinished(run.db)
        if not run.settings.excludes(run.projects.place(finding.incident.session)) and not _is_postponed(run, finding)
    ]
    write_findings(run, notebooks, pending, model)


def _is_postponed(run: Run, finding: Finding) -> bool:
    """Return whether only the offline judge has seen this mistake of a backfill, and the model is yet to."""
    incident = finding.incident
    is_offline_only = finding.status == "new" and incident.judge != MODEL_JUDGE
    return is_offline_only and not run.postponed.isdisjoint(incident.exchanges)


def write_findings(run: Run, notebooks: Notebooks, pending: list[Finding], model: Model | None = None) -> None:
    """Take these findings as far as they can go, a day at a time. A note that cannot be written holds up no other."""
    days = _by_day(run, notebooks, pending)
    for number, (day, of_day) in enumerate(days.items()):
        if number and run.budget.is_spent("write"):
            run.reporter.out_of_time("notes still to write")
            break
        run.reporter.progress(f"writing the note for {day.date}", number, len(days))
        try:
            _decide_entries(run, notebooks, day, _with_status(of_day, "new", "writing"), model)
            _add_entries(run, notebooks, day, _with_status(of_day, "writing"))
            _write_postmortems_and_reminders(run, notebooks, day, _with_status(of_day, "added", "documented"))
        except NoteError as error:
            run.reporter.warn(error)
        run.db.commit()


def _with_status(of_day: list[Finding], *statuses: findings.Status) -> list[Finding]:
    return [finding for finding in of_day if finding.status in statuses]


def _by_day(run: Run, notebooks: Notebooks, pending: list[Finding]) -> dict[Day, list[Finding]]:
    days = defaultdict(list)
    for finding in pending:
        try:
            days[_day_of(notebooks, finding)].append(finding)
        except NoteError as error:
            run.reporter.warn(error)
    run.db.commit()
    return days


def _day_of(notebooks: Notebooks, finding: Finding) -> Day:
    return notebooks.day(finding.incident.session.workspace, finding.day)


def _decide_entries(run: Run, notebooks: Notebooks, day: Day, unwritten: list[Finding], model: Model | None) -> None:
    """Decide of each finding whether the note has it or it is to be written, and commit that before any writing."""
    in_note = notebooks.markers(day, ENTRY_MARKER)
    new = [finding for finding in unwritten if finding.status == "new" and not finding.is_marked(in_note)]
    covers = cross_check(run, notebooks, day, new, model)
    for finding in unwritten:
        is_marked = finding.is_marked(in_note)
        cover = covers.get(finding.id)
        if cover:
            finding.status = "documented"
            finding.entry = clip(one_line(redact(cover.text)), COVER_CHARS)
        elif finding.id in covers or finding.status == "writing":
            finding.status = "writing"
        elif is_marked:
            finding.status = "added"
            finding.recovered = True
        else:
            continue  # It waits for the model's cross-check.
        # One that has waited is worded afresh, in case the config has gained a secret.
        if not cover and not (finding.entry and is_marked):
            if finding.incident.significant and not finding.postmortem:
                finding.postmortem = str(postmortem_path(day.notebook, finding))
            finding.entry = _entry_line(run.settings, finding, day.note)
        finding.note = str(day.note)
        findings.save(run.db, finding)
        run.to_report.add(finding.id)
    run.db.commit()


def _add_entries(run: Run, notebooks: Notebooks, day: Day, missing: list[Finding]) -> None:
    """Add these findings' lines to the day's note, and each to the news."""
    if missing:
        notebooks.add(day, Section.MISTAKES, ENTRY_MARKER, {finding.id: finding.entry for finding in missing})
    for finding in missing:
        finding.status = "added"
        findings.save(run.db, finding)
        run.added.add(finding.id)
        text = _entry_text(run.settings, finding)
        news.add(run.db, News.of(finding.incident.session, "entry", text, finding.note, finding=finding.id))


def _write_postmortems_and_reminders(run: Run, notebooks: Notebooks, day: Day, recorded: list[Finding]) -> None:
    """Write the post-mortems that are due, and store each mistake as a reminder, to be filed under a lesson."""
    for finding in recorded:
        session = finding.incident.session
        is_ours = finding.status == "added" and not finding.recovered
        if is_ours and finding.incident.significant and not finding.has_postmortem:
            write_postmortem(run.settings, notebooks.editor, day.notebook, finding)
            text = f"Post-mortem for a significant failure in {session.project} on {finding.day}."
            news.add(run.db, News.of(session, "postmortem", text, finding.postmortem, finding=finding.id))
        reminders.add(run.db, reminder_of(finding))
        finding.is_handed_on = True
        findings.save(run.db, finding)


def _entry_text(settings: Settings, finding: Finding) -> str:
    """Word an entry: the time, the project, what went wrong, and what to do next time.

    Agents load the note. So guidance with a web or mail address, or a shell pipe, stays out and waits for review.
    """
    incident = finding.incident
    summary = redact_known(incident.summary)
    advice = redact_known(incident.advice)
    if is_risky(summary) and is_risky(reminder_of(finding).guidance):
        summary = defused(summary)
    if is_risky(advice):
        advice = ""
    when = local_time(settings, incident.session.agent, incident.time)
    return one_line(f"{when:%H:%M} {incident.session.project}: {summary} {advice}")


def _entry_line(settings: Settings, finding: Finding, note: Path) -> str:
    """Make the entry's line of markdown: its text, its place in the log, any link to a post-mortem, and its marker."""
    first = finding.incident.evidence[0]
    log = f"session {first.session}" if first.session else Path(first.path).name
    parts = [escape(f"{_entry_text(settings, finding)} ({log}:{first.line})")]
    if finding.postmortem:
        parts.append(f"[post-mortem]({quote(os.path.relpath(finding.postmortem, note.parent))})")
    parts.append(marker(ENTRY_MARKER, finding.id))
    return " ".join(parts)


def _restore_replaced_notes(db: Db, notebooks: Notebooks) -> None:
    """Write our lines once more into any note that a template plugin replaced just after we had created it."""
    for new in stored_notebooks.recently_created(db, time.time()):
        with suppress(NoteError):  # The next run looks again.
            _restore_if_replaced(db, notebooks, new)
    db.commit()


def _restore_if_replaced(db: Db, notebooks: Notebooks, new: NewNote) -> None:
    day = notebooks.day(new.workspace, new.day)
    note = notebooks.editor.read(Path(new.path))
    if note is None or str(day.note) != new.path or not day.notebook.looks_replaced(day.date, note):
        return
    entries = {finding.id: finding.entry for finding in findings.in_note(db, new.path)}
    rejected = lessons.rejected(db)
    candidates = {
        record.id: record.lines[new.path] for record in lessons.in_note(db, new.path) if record.id not in rejected
    }
    notebooks.add(day, Section.MISTAKES, ENTRY_MARKER, entries)
    notebooks.add(day, Section.CANDIDATES, CANDIDATE_MARKER, candidates)
    stored_notebooks.forget_new(db, new.path)


def _follow_new_folder(run: Run, notebooks: Notebooks) -> None:
    """Have the findings that were read again checked afresh, if their day's note is now in another place."""
    for finding in _with_status(findings.with_ids(run.db, run.to_report), "added", "documented"):
        with suppress(NoteError):  # Then nothing shows that the entry is still wanted.
            if _belongs_in_another_note(notebooks, finding):
                afresh = Finding(finding.id, "new", finding.day, finding.incident, finding.touched, finding.ordinal)
                findings.save(run.db, afresh)
                reminders.touch(run.db, finding.id)


def _belongs_in_another_note(notebooks: Notebooks, finding: Finding) -> bool:
    """Return whether the day has another note now, which lacks the entry.

    An entry that is no longer in the old note may have been deleted by the user, and so stays away.
    """
    day = _day_of(notebooks, finding)
    if Path(finding.note).resolve() == day.note.resolve():
        return False
    old = notebooks.editor.read(Path(finding.note))
    if not old:
        return False
    is_wanted = finding.status == "documented" or finding.is_marked(markers(old, ENTRY_MARKER))
    return is_wanted and not finding.is_marked(notebooks.markers(day, ENTRY_MARKER))


def report_findings(run: Run, notebooks: Notebooks) -> None:
    """Put the findings that this run met into its outcome. Any that could not be written are left to a warning."""
    outcome = run.reporter.outcome
    for finding in findings.with_ids(run.db, run.to_report):
        if finding.status == "possible":
            outcome.possible.append(finding.as_json())
        elif finding.status == "added" and finding.id not in run.added:
            outcome.findings.append(finding.as_json(_status_for_json(notebooks, finding)))
        elif finding.status not in ("new", "writing"):
            outcome.findings.append(finding.as_json())
    outcome.diff = notebooks.editor.diff()


def _status_for_json(notebooks: Notebooks, finding: Finding) -> str:
    """Call an entry of an earlier run `documented` while it is in the note, and `dismissed` once it was deleted."""
    try:
        in_note = notebooks.markers(_day_of(notebooks, finding), ENTRY_MARKER)
    except ExtractorError:
        return "documented"
    return "documented" if finding.is_marked(in_note) else "dismissed"
