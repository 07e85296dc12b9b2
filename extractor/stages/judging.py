"""Exchanges → incidents and reminders. The offline judge sees each at once; a model gets the last word later."""

import re
from collections.abc import Callable
from functools import partial
from itertools import groupby

from msgspec import Struct

from extractor.judges.model.condense import EARLIER, SENTENCES, Question, condensed
from extractor.judges.offline import OfflineJudge
from extractor.judges.offline.guards import without_acknowledgements
from extractor.judges.offline.reminders import reminders_in
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.stages.sittings import sitting_of, still_open
from extractor.store import findings, reminders, usage, waiting
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.usage import Counted
from extractor.transcript.exchanges import LOOKBACK, Exchange
from extractor.transcript.incidents import Incident
from extractor.transcript.redaction import redact
from extractor.transcript.reminders import Reminder
from extractor.transcript.turns import Session

Flagged = Callable[[set[str]], set[str]]
"""Which of some exchanges belong to a known incident."""


class Verdicts(Struct):
    """What came of some exchanges of one session."""

    session: Session
    exchanges: list[Counted] = []
    incidents: list[Incident] = []
    reminders: list[Reminder] = []
    questions: list[Question] = []  # For the model.
    touched: dict[str, list[str]] = {}  # By exchange: the markdown files that the agent wrote to.


class Judge(Struct):
    """It never touches the store, so it can work in any process."""

    settings: Settings
    for_model: bool

    def verdicts_on(self, exchanges: list[Exchange], first: int, start: float, flagged: Flagged) -> Verdicts:
        """Judge those of a session's consecutive `exchanges`, from the `first` on, that reach `start`."""
        verdicts = Verdicts(exchanges[0].session)
        first = next((i for i in range(first, len(exchanges)) if exchanges[i].ended >= start), len(exchanges))
        for (day, _), together in groupby(exchanges[first:], partial(sitting_of, self.settings)):
            sitting, earlier = list(together), exchanges[max(0, first - LOOKBACK) : first]
            first += len(sitting)
            near = still_open(self.settings, earlier, sitting[0])
            just_found = {key for incident in verdicts.incidents if incident.sure for key in incident.exchanges}
            self._judge_sitting(sitting, earlier, flagged(near) | (near & just_found), verdicts)
            verdicts.exchanges += [Counted(each.key, each.human.alias, each.human.time, day) for each in sitting]
        verdicts.incidents = [incident for incident in verdicts.incidents if incident.evidence[-1].time >= start]
        return verdicts

    def _judge_sitting(
        self, sitting: list[Exchange], earlier: list[Exchange], flagged: set[str], into: Verdicts
    ) -> None:
        offline = OfflineJudge.from_config(self.settings.config.offline)
        into.incidents += offline.judge(sitting, [exchange.outline() for exchange in earlier], flagged)
        before = [condensed(exchange) for exchange in earlier[-EARLIER:]] if self.for_model else []
        for exchange in sitting:
            into.reminders += (told := reminders_in(exchange))
            into.touched[exchange.key] = _written(exchange)
            if self.for_model:
                clean = without_acknowledgements(exchange).redacted()
                stated = [(clean.human, each.evidence[0].text) for each in told if each.is_stated]
                short = condensed(clean, [*stated[:SENTENCES], *offline.admissions(clean)[:SENTENCES]])
                into.questions.append(Question(short, before, into.touched[exchange.key]))
                before = [*before, short][-EARLIER:]


def keep(db: Db, settings: Settings, verdicts: Verdicts) -> list[Finding]:
    """Store the verdicts, and return the findings that they are part of."""
    session = verdicts.session

    def day_of(moment: float) -> str:
        return local_time(settings, session.agent, moment).date().isoformat()

    usage.count(db, session, verdicts.exchanges)
    for question in verdicts.questions:
        question.exchange.session = session
        waiting.add(db, question)
    found = []
    for incident in verdicts.incidents:
        incident.session = session
        touched = [name for key in incident.exchanges for name in verdicts.touched.get(key, ())]
        found.append(findings.add(db, incident, day_of(incident.time), touched))
    for reminder in verdicts.reminders:
        if not _is_overruled(db, reminder):
            reminder.session, reminder.day = session, day_of(reminder.time)
            reminders.add(db, reminder)
    return found


def _is_overruled(db: Db, reminder: Reminder) -> bool:
    """Whether the user has dismissed its exchange, or a model has said better what that teaches."""
    by_model = any(each.by_model for each, _ in reminders.of_exchange(db, reminder.exchange))
    is_dismissed = any(finding.status == "dismissed" for finding in findings.shown_by(db, [reminder.exchange]))
    return is_dismissed or (by_model and not reminder.by_model)


def _written(exchange: Exchange) -> list[str]:
    """The names of the markdown files that the agent wrote to, by a tool or from a shell."""
    writes = (
        turn.target
        for turn in exchange.tools
        if ".md" in turn.target
        and (
            re.search("write|edit|patch|replace|append|change", turn.tool.lower())
            or re.search(r">>|> |\btee ", turn.target)
        )
    )
    return [name for target in writes for name in re.findall(r"[^/\"'>]{1,80}\.md", redact(target))]
