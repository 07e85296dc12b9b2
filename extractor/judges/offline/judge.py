"""The offline judge's face: exchanges in, incidents out."""

from collections.abc import Collection, Sequence
from typing import Self

from msgspec.structs import replace

from extractor.judges.offline.features import Reading, continued, read
from extractor.judges.offline.quotes import first_and_last, force, incident_of
from extractor.judges.offline.verdict import Explanation, Model, observations, shipped, weigh
from extractor.settings.config import Offline
from extractor.transcript.incidents import Incident, Reminder, quote
from extractor.transcript.redaction import redact
from extractor.transcript.turns import LOOKBACK, Exchange, Turn, digest, redacted
from extractor.wording.guidance import instructions_in
from extractor.wording.likeness import subject_of
from extractor.wording.sentences import Splitter

# What an agent says when one of our guards holds a command back. The rule worked, so that is no mistake.


def without_acknowledgements(exchange: Exchange) -> Exchange:
    """`exchange` less the reply to each guard's message, and any later line on the subject of its rule."""
    turns, rules, is_answer = [], set[str](), False
    for turn in exchange.turns:
        if turn.outcome == "blocked":
            rules.update(subject_of(turn.text))
            is_answer = True
        if turn.role != "assistant" or not (rules or is_answer):
            turns.append(turn)
        elif is_answer:
            is_answer = False
        else:
            lines = [line for line in turn.text.splitlines() if rules.isdisjoint(subject_of(line))]
            turns.append(replace(turn, text="\n".join(lines)))
    return Exchange(exchange.session, turns)


class OfflineJudge:
    def __init__(
        self,
        strict: bool = False,
        phrases: Sequence[str] = (),
        silenced: Sequence[str] = (),
        model: Model | None = None,
    ) -> None:
        self._strict = strict
        self._splitter = Splitter(phrases, silenced)
        self._model = model or shipped()

    @classmethod
    def from_config(cls, config: Offline) -> Self:
        return cls(config.strict, config.phrases, config.silence)

    def judge(
        self, exchanges: Sequence[Exchange], earlier: Sequence[Exchange] = (), flagged: Collection[str] = ()
    ) -> list[Incident]:
        """The incidents in consecutive exchanges of one session, sure and possible.

        `earlier` are outlines, and `flagged` the keys of those in a sure incident. An exchange that goes on about an
        earlier mistake gives an incident that lists that exchange too, and the store makes one of the two. So it does
        not matter how a session is divided between calls.
        """
        incidents = []
        outlines, sure = list(earlier), set(flagged)
        for exchange in exchanges:
            if incident := self._incident(exchange, outlines[-LOOKBACK:], sure):
                incidents.append(incident)
                if incident.sure:
                    sure.add(exchange.key)
            outlines.append(exchange.outline())
        return incidents

    def explain(self, exchange: Exchange, earlier: Sequence[Exchange] = ()) -> Explanation:
        outlines = [other.outline() for other in earlier[-LOOKBACK:]]
        reading = self._read(exchange, outlines)
        verdict, reason = weigh(reading, self._model, self._strict)
        return Explanation(verdict, [*observations(self._quotable(reading)), reason])

    def admissions(self, exchange: Exchange) -> list[tuple[Turn, str]]:
        """The agent's sentences that most look like admissions, best first."""
        said = sorted(self._read(exchange, []).agent, key=lambda pair: -force(pair[1]))
        return [(turn, sentence.text) for turn, sentence in said if force(sentence) > 0]

    def _read(self, exchange: Exchange, outlines: list[Exchange]) -> Reading:
        return read(self._splitter, without_acknowledgements(exchange), outlines)

    def _incident(self, exchange: Exchange, outlines: list[Exchange], flagged: set[str]) -> Incident | None:
        reading = self._read(exchange, outlines)
        verdict, _ = weigh(reading, self._model, self._strict)
        if verdict == "dropped":
            return None
        earlier = [self._recalled(outline, outline.key in flagged) for outline in outlines]
        reading = self._quotable(reading)
        first = continued(reading, earlier, flagged)
        incident = incident_of(self._splitter, reading, earlier, sure=verdict == "kept" or first is not None)
        if incident and first is not None:
            incident.exchanges.insert(0, first)
        return incident

    def _quotable(self, reading: Reading) -> Reading:
        """Whatever is quoted comes from a redacted reading, since cutting a text could hide a secret from redaction."""
        exchange, previous = reading.exchange, reading.previous
        wanted = {*first_and_last(reading.replies), *(turn for turn, sentence in reading.agent if sentence.cues)}
        said = [exchange.human, *(turn for turn in reading.replies if turn in wanted)]
        before = [_redacted(previous, [previous.human, *previous.replies[-1:]])] if previous else []
        return read(self._splitter, _redacted(exchange, said), before)

    def _recalled(self, outline: Exchange, is_flagged: bool) -> Reading:
        """The replies matter only where a later complaint may be about the same mistake."""
        return read(self._splitter, _redacted(outline, [outline.human, *(outline.replies if is_flagged else ())]), [])


def _redacted(exchange: Exchange, turns: list[Turn]) -> Exchange:
    return Exchange(exchange.session, [redacted(turn) for turn in turns])


# Reminders, as far as cues can find them: what the human stated as standing, and plain reusable instructions.


def reminders_in(exchange: Exchange) -> list[Reminder]:
    """`exchange` may be unredacted. Few turns hold a reminder, and only those are redacted and read again."""
    turn = exchange.human
    if not exchange.can_remind or not any(instructions_in(turn.text)):
        return []
    return [
        Reminder(
            id=digest("reminder", exchange.key, number),
            session=exchange.session,
            time=turn.time,
            exchange=exchange.key,
            evidence=[quote(exchange.session, turn, guidance.said)],
            guidance=guidance.text,
            is_standing=guidance.is_standing,
        )
        for number, guidance in enumerate(instructions_in(redact(turn.text)))
    ]
