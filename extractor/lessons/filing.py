"""Filing what is new under lessons: reminders, settled mistakes and learnings alike."""

from extractor.errors import ExtractorError
from extractor.lessons.by_meaning import file_by_meaning, vet_by_meaning
from extractor.lessons.by_words import file_by_words
from extractor.lessons.library import Library
from extractor.models import Model, Unavailable
from extractor.outcome import Reporter
from extractor.store import reminders, waiting
from extractor.store.findings import Finding
from extractor.transcript.reminders import Reminder
from extractor.wording.guidance import guidance_in


def reminder_of(finding: Finding) -> Reminder:
    incident = finding.incident
    corrected = any(one.role == "user" for one in incident.evidence)
    said = (guidance_in(one.text, one.role) for one in incident.evidence)
    return Reminder(
        id=finding.id,
        origin="incident",
        session=incident.session,
        time=incident.time,
        day=finding.day,
        exchange=incident.exchanges[0],
        evidence=incident.evidence[:2],
        guidance=incident.rule or incident.lesson or next(filter(None, said), ""),
        is_stated=bool(incident.rule),
        severity=incident.severity,
        # One that the agent wrote down by itself has to come back before it is worth the user's attention.
        is_severe_correction=corrected and incident.severity == "high" and finding.status == "added",
    )


def file_reminders(library: Library, model: Model | None, reporter: Reporter) -> None:
    """By meaning if there is a model, and otherwise by words, until there is one."""
    db = library.db
    db.commit()
    if model:
        worded = library.placed(each for each, _ in reminders.filed_by(db, "", "words") if each.guidance)
        try:
            # The offline judge's reminders are not worth a call while the model has yet to read their exchanges.
            if ready := [each for each in worded if not waiting.holds(db, each.exchange)]:
                reporter.progress("filing reminders")
                file_by_meaning(library, model, ready)
            vet_by_meaning(library, model)
        except ExtractorError as fault:
            if isinstance(fault, Unavailable) and fault.out_of_time:
                return reporter.out_of_time("reminders still to file")
            reporter.fell_back(fault, "Reminders were filed by their words for now.")
    if unfiled := library.placed(each for each, _ in reminders.filed_by(db, "")):
        file_by_words(library, unfiled)
        db.commit()
    return None
