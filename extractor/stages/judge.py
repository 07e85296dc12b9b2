"""Runs the offline judge over a session's exchanges, and stores what either judge found."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import groupby

from msgspec import Struct

from extractor.judges.model.condense import EARLIER, SENTENCES, condensed
from extractor.judges.model.grounding import pasted_terms
from extractor.judges.offline import OfflineJudge
from extractor.judges.offline.judge import reminders_in, without_acknowledgements
from extractor.judges.proposal_talk import without_proposal_talk
from extractor.settings import Settings
from extractor.settings.times import DAY
from extractor.sources.openclaw_settings import local_time
from extractor.stages import Run
from extractor.store import findings, reminders, usage, waiting
from extractor.store.findings import Finding
from extractor.store.usage import Counted
from extractor.transcript.incidents import MODEL_JUDGE, PAST_MIDNIGHT_HOURS, Incident, Reminder, is_one_day
from extractor.transcript.redaction import redact
from extractor.transcript.turns import LOOKBACK, Exchange, OfflineView, Question, Session
from extractor.wording.words import terms

Flagged = Callable[[set[str]], set[str]]
"""Given the keys of some exchanges, returns those that belong to a known incident."""

_WRITING_TOOL = re.compile("write|edit|patch|replace|append|change")
_REDIRECTION = re.compile(r">>|> |\btee ")
_MARKDOWN_FILE = re.compile(r"[^/\"'>]{1,80}\.md")


class Verdicts(Struct):
    """What the offline judge made of some exchanges of one session."""

    session: Session
    exchanges: list[Counted] = []
    incidents: list[Incident] = []
    reminders: list[Reminder] = []
    questions: list[Question] = []  # What to ask the model, if there is one.
    touched: dict[str, list[str]] = {}  # By exchange: the markdown files that the agent wrote to.


class SessionJudge(Struct):
    """Runs the offline judge over one session's exchanges. It never touches the store, so it works in any process."""

    settings: Settings
    for_model: bool  # Also condense each exchange into a question for the model.

    def judge(self, exchanges: list[Exchange], first: int, start: float, flagged: Flagged) -> Verdicts:
        """Judge consecutive `exchanges` from position `first` on, passing over any that ended before `start`."""
        verdicts = Verdicts(exchanges[0].session)
        exchanges = without_proposal_talk(exchanges)
        while first < len(exchanges) and exchanges[first].ended < start:
            first += 1
        for (day, _), group in groupby(exchanges[first:], partial(sitting_of, self.settings)):
            sitting = list(group)
            earlier = exchanges[max(0, first - LOOKBACK) : first]
            first += len(sitting)

            same_day = same_day_keys(self.settings, earlier, sitting[0])
            just_flagged = {key for incident in verdicts.incidents if incident.sure for key in incident.exchanges}
            self._judge_sitting(sitting, earlier, flagged(same_day) | (same_day & just_flagged), verdicts)
            for exchange in sitting:
                verdicts.exchanges.append(Counted(exchange.key, exchange.human.alias, exchange.human.time, day))
        verdicts.incidents = [incident for incident in verdicts.incidents if incident.evidence[-1].time >= start]
        return verdicts

    def _judge_sitting(
        self, sitting: list[Exchange], earlier: list[Exchange], flagged: set[str], verdicts: Verdicts
    ) -> None:
        """Add what one sitting shows to `verdicts`. A complaint may go on about the `flagged` earlier exchanges."""
        config = self.settings.config.offline
        offline = _offline_judge(config.strict, tuple(config.phrases), tuple(config.silence))
        incidents = offline.judge(sitting, [exchange.outline() for exchange in earlier], flagged)
        verdicts.incidents += incidents
        for exchange in sitting:
            verdicts.reminders += reminders_in(exchange)
            verdicts.touched[exchange.key] = _markdown_written(exchange)
        if self.for_model:
            views = _offline_views(incidents)
            for question in _questions_about(sitting, earlier, verdicts.reminders, offline):
                question.touched = verdicts.touched[question.key]
                question.offline = views.get(question.key, "calm")
                verdicts.questions.append(question)


@cache
def _offline_judge(strict: bool, phrases: tuple[str, ...], silenced: tuple[str, ...]) -> OfflineJudge:
    """Make the offline judge once in each process. It remembers the latest sentences, and agents repeat themselves."""
    return OfflineJudge(strict, phrases, silenced)


def sitting_of(settings: Settings, exchange: Exchange) -> tuple[str, bool]:
    """Return the exchange's local day, and whether it is so early that the day before may still be going on.

    Exchanges that agree in both form a sitting, and are judged together.
    """
    when = local_time(settings, exchange.session.agent, exchange.human.time)
    return when.date().isoformat(), when.hour < PAST_MIDNIGHT_HOURS


def same_day_keys(settings: Settings, earlier: Iterable[Exchange], exchange: Exchange) -> set[str]:
    """Return the keys of those `earlier` exchanges that belong to the same day's work as `exchange`.

    A complaint can go on about a mistake only on that mistake's own day. A chat that never ends would otherwise fold
    every repeat into its first entry.
    """
    day, _ = sitting_of(settings, exchange)
    return {
        other.key
        for other in earlier
        if is_one_day(sitting_of(settings, other)[0], day, exchange.human.time - other.ended)
    }


def _offline_views(incidents: list[Incident]) -> dict[str, OfflineView]:
    """Say, for each exchange with an incident, whether it opens a mistake that the offline judge is sure of."""
    views: dict[str, OfflineView] = {}
    for incident in incidents:
        opens_a_mistake = incident.sure and len(incident.exchanges) == 1
        views[incident.exchanges[-1]] = "sure" if opens_a_mistake else "doubtful"
    return views


def _questions_about(
    sitting: list[Exchange], earlier: list[Exchange], found: list[Reminder], offline: OfflineJudge
) -> Iterator[Question]:
    """Condense each exchange for the model, keeping the human's standing instructions and the agent's admissions."""
    background = [condensed(without_acknowledgements(exchange)) for exchange in earlier[-EARLIER:]]
    pasted = [
        pasted_terms(exchange.human.text, short.human.text)
        for exchange, short in zip(earlier[-EARLIER:], background, strict=True)
    ]
    for exchange in sitting:
        clean = without_acknowledgements(exchange).redacted()
        standing = [
            (clean.human, reminder.evidence[0].text)
            for reminder in found
            if reminder.is_standing and reminder.exchange == exchange.key
        ]
        short = condensed(clean, [*standing[:SENTENCES], *offline.admissions(clean)[:SENTENCES]])

        pasted_here = pasted_terms(clean.human.text, short.human.text)
        pasted_before = set[str]().union(*pasted[-EARLIER:]).difference(terms(short.human.text))
        yield Question(short, background[-EARLIER:], pasted=sorted(pasted_here | pasted_before))
        background.append(short)
        pasted.append(pasted_here)


def _markdown_written(exchange: Exchange) -> list[str]:
    """List the names of the markdown files that the agent wrote to, by a tool or from a shell."""
    names = []
    for turn in exchange.tools:
        if ".md" in turn.target and (_WRITING_TOOL.search(turn.tool.lower()) or _REDIRECTION.search(turn.target)):
            names += _MARKDOWN_FILE.findall(redact(turn.target))
    return names


def store_verdicts(run: Run, verdicts: Verdicts) -> None:
    """Store the offline judge's incidents and reminders, and queue the questions for the model."""
    session = verdicts.session
    usage.count(run.db, session, verdicts.exchanges)
    now = time.time()
    for question in verdicts.questions:
        question.exchange.session = session
        if run.since is not None or question.exchange.ended < now - DAY:
            question.backfilled = now
        if _is_past_overruling(run, question.key):
            question.offline = "doubtful"
        waiting.add(run.db, question)
    for _, of_one_exchange in groupby(verdicts.incidents, lambda incident: incident.exchanges[-1]):
        for ordinal, incident in enumerate(of_one_exchange):
            incident.session = session
            touched = [name for key in incident.exchanges for name in verdicts.touched.get(key, ())]
            _store_offline_incident(run, incident, touched, ordinal)
    for reminder in verdicts.reminders:
        reminder.session = session
        store_reminder(run, reminder)


def _store_offline_incident(run: Run, incident: Incident, touched: list[str], ordinal: int) -> None:
    """Store one of the mistakes that an exchange shows. `ordinal` counts them from 0."""
    known = findings.shown_by(run.db, incident.exchanges)
    if not any(finding.incident.judge == MODEL_JUDGE for finding in known):
        store_incident(run, incident, touched, [finding for finding in known if finding.ordinal == ordinal])
    elif ordinal == 0:  # A model has told the mistakes apart in its own way.
        store_incident(run, incident, touched, known)


def _is_past_overruling(run: Run, key: str) -> bool:
    """Return whether an exchange is only being read again, so that a model can no longer overrule anything in it."""
    statuses = {finding.status for finding in findings.shown_by(run.db, [key])}
    return bool(statuses.difference(findings.BEFORE_CROSS_CHECK)) and not waiting.holds(run.db, key)


def store_incident(run: Run, incident: Incident, touched: list[str], same: list[Finding]) -> None:
    """Store an incident, as more of the known findings in `same`, or as a new one if there are none."""
    day = _day_of(run.settings, incident.session, incident.time)
    finding = findings.add(run.db, incident, day, touched, same)
    # A cross-checked finding that is met again is no news, unless its span was asked for.
    if finding.status in findings.BEFORE_CROSS_CHECK or run.since is not None:
        run.to_report.add(finding.id)


def store_reminder(run: Run, reminder: Reminder) -> None:
    """Store a reminder, unless the user dismissed its exchange, or a model has said better what that teaches."""
    if findings.is_dismissed(run.db, reminder.exchange):
        return
    known = reminders.of_exchange(run.db, reminder.exchange)
    if not reminder.by_model and any(other.by_model for other, _ in known):
        return
    reminder.day = _day_of(run.settings, reminder.session, reminder.time)
    reminders.add(run.db, reminder)


def _day_of(settings: Settings, session: Session, moment: float) -> str:
    return local_time(settings, session.agent, moment).date().isoformat()
