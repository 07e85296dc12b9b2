"""Stores what a model found, in place of the offline judge's verdicts on the same exchanges."""

from extractor.judges.model.answers import Found
from extractor.stages import Run
from extractor.stages.judge import same_day_keys, store_incident, store_reminder
from extractor.store import findings, reminders, waiting
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.incidents import MODEL_JUDGE, Incident
from extractor.transcript.turns import Question
from extractor.wording.likeness import likeness, subject

MOST_IN_ONE_EXCHANGE = 5  # Further mistakes wait for `extractor review`.


def store_answer(run: Run, questions: list[Question], found: Found) -> None:
    """Store the model's incidents and reminders for these exchanges, which then wait no longer."""
    asked = {question.key: question for question in questions}
    waiting.remove(run.db, questions)
    _replace_reminders(run, asked, found)
    incidents = _distinct(found.incidents)
    _withdraw_earlier_verdicts(run.db, asked, incidents)

    touched = []
    for incident in incidents:
        showing = [asked[key] for key in incident.exchanges if key in asked]
        incident.session = showing[0].exchange.session
        incident.exchanges[:0] = _continued_from(run, showing, found.continued.get(incident.exchanges[0], []))
        touched.append([name for question in showing for name in question.touched])
    for incident, files, same in zip(incidents, touched, _known_as(run.db, incidents), strict=True):
        # Loaded again, since an incident before this one may have added to it.
        store_incident(run, incident, files, findings.with_ids(run.db, same))


def reinstate_overruled(db: Db, exchanges: list[str]) -> None:
    """Have the offline judge's findings in these exchanges written after all, unless the user has decided on them."""
    for finding in findings.shown_by(db, exchanges):
        if finding.is_overruled and finding.status == "possible":
            finding.status = "new"
            finding.is_overruled = False
            finding.incident.sure = True
            findings.save(db, finding)
    db.commit()


def _replace_reminders(run: Run, asked: dict[str, Question], found: Found) -> None:
    kept = {reminder.id for reminder in found.reminders}
    for key in asked:
        for old, _ in reminders.of_exchange(run.db, key):
            if old.origin in ("reminder", "signal") and old.id not in kept:
                reminders.remove(run.db, old.id)
    for reminder in found.reminders:
        reminder.session = asked[reminder.exchange].exchange.session
        store_reminder(run, reminder)


def _withdraw_earlier_verdicts(db: Db, asked: dict[str, Question], incidents: list[Incident]) -> None:
    """Forget the verdicts on these exchanges that nothing has come of yet.

    A mistake that a judge was sure of never just vanishes. If the model sees none there, it waits for review.
    """
    known = findings.shown_by(db, asked)
    replaced = {finding.id for _, finding in _best_pairs(incidents, known)}
    for finding in known:
        if finding.status not in findings.BEFORE_CROSS_CHECK or _is_from_another_answer(finding, asked):
            continue
        if (finding.incident.sure or finding.is_overruled) and not _is_replaced(finding, replaced, incidents):
            finding.status = "possible"
            finding.is_overruled = True
            finding.incident.sure = False
            findings.save(db, finding)
        else:
            findings.remove(db, finding.id)


def _is_from_another_answer(finding: Finding, asked: dict[str, Question]) -> bool:
    return finding.incident.judge == MODEL_JUDGE and finding.incident.exchanges[0] not in asked


def _is_replaced(finding: Finding, paired: set[str], incidents: list[Incident]) -> bool:
    """Return whether the model found this mistake too.

    One of its incidents may stand for complaints in several exchanges, but only for one mistake in each.
    """
    if finding.id in paired:
        return True
    return not finding.ordinal and any(
        len(incident.exchanges) > 1 and _share_an_exchange(incident, finding.incident) for incident in incidents
    )


def _share_an_exchange(one: Incident, other: Incident) -> bool:
    return not set(one.exchanges).isdisjoint(other.exchanges)


def _distinct(incidents: list[Incident]) -> list[Incident]:
    """Return the incidents with the sure ones first, less any that repeats another in the same exchange."""
    kept: list[Incident] = []
    for incident in sorted(incidents, key=lambda incident: not incident.sure):
        beside = [other for other in kept if _share_an_exchange(incident, other)]
        if any(_repeats(incident, other) and _repeats(other, incident) for other in beside):
            continue
        if len(beside) >= MOST_IN_ONE_EXCHANGE:
            incident.sure = False
        kept.append(incident)
    return kept


def _repeats(incident: Incident, other: Incident) -> bool:
    """Return whether the summary of `incident` says nothing that the other's does not.

    One word may be all that tells two mistakes apart, as "staging" and "production" do.
    """
    return subject(incident.summary) <= subject(other.summary)


def _continued_from(run: Run, showing: list[Question], cited_earlier: list[str]) -> list[str]:
    """Return those of the earlier exchanges that the model cited which hold a known mistake of the same day."""
    background = [exchange for question in showing for exchange in question.earlier]
    same_day = same_day_keys(run.settings, background, showing[0].exchange)
    return sorted(findings.flagged(run.db, same_day.intersection(cited_earlier)))


def _known_as(db: Db, incidents: list[Incident]) -> list[list[str]]:
    """For each incident, give the id of the known finding that it is, or none."""
    keys = {key for incident in incidents for key in incident.exchanges}
    known = [finding for finding in findings.shown_by(db, keys) if not finding.is_overruled or finding.incident.sure]
    paired = dict(_best_pairs(incidents, known))
    same = []
    for position, incident in enumerate(incidents):
        covering = (finding for finding in known if _also_covers(finding, incident))
        finding = paired.get(position) or next(covering, None)
        same.append([finding.id] if finding else [])
    return same


def _best_pairs(incidents: list[Incident], known: list[Finding]) -> list[tuple[int, Finding]]:
    """Pair incidents, by position, with findings that share an exchange with them. Neither is in two pairs.

    One complaint may hold several mistakes, and a model words and orders them afresh each time that it is asked. So
    the most alike are paired first.
    """

    def closeness(pair: tuple[int, Finding]) -> tuple[bool, float, bool]:
        new, old = incidents[pair[0]], pair[1].incident
        return new.sure and old.sure, likeness(new.summary, old.summary), new.significant == old.significant

    possible = [
        (position, finding)
        for position, incident in enumerate(incidents)
        for finding in known
        if _share_an_exchange(incident, finding.incident)
    ]
    pairs: list[tuple[int, Finding]] = []
    for position, finding in sorted(possible, key=closeness, reverse=True):
        if all(position != taken and finding is not other for taken, other in pairs):
            pairs.append((position, finding))
    return pairs


def _also_covers(finding: Finding, incident: Incident) -> bool:
    """Return whether a finding that stands for one incident of a complaint stands for this other one too."""
    if not _share_an_exchange(incident, finding.incident):
        return False
    if finding.incident.judge == MODEL_JUDGE:
        return _repeats(incident, finding.incident)
    return finding.status == "dismissed"  # It quoted the whole complaint, and the user said no to that.
