"""The offline judge: finds the incidents and the reminders in a session's exchanges."""

from collections.abc import Collection, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.offline.incident import possible_incident, sure_incident
from extractor.judges.offline.quotes import REPLY_CHARS, first_and_last
from extractor.judges.offline.reading import Reading, cue_strength, read
from extractor.judges.offline.reasons import observations
from extractor.judges.offline.topics import continued_mistake, one_for_each_mistake
from extractor.judges.offline.verdict import Verdict, Weights, shipped_weights, weigh
from extractor.settings.config import Offline
from extractor.transcript.incidents import Incident, Reminder, quote
from extractor.transcript.redaction import redact
from extractor.transcript.turns import LOOKBACK, Exchange, Turn, digest, redacted
from extractor.wording.guidance import instructions_in
from extractor.wording.likeness import subject_of
from extractor.wording.sentences import Splitter


class Explanation(Struct):
    """The verdict on one exchange, with the reasons in plain words."""

    verdict: Verdict
    reasons: list[str]


class OfflineJudge:
    """Judges exchanges by their cues. `phrases` always mark a mistake, and `silenced` phrases never do."""

    def __init__(
        self,
        strict: bool = False,
        phrases: Sequence[str] = (),
        silenced: Sequence[str] = (),
        weights: Weights | None = None,
    ) -> None:
        self._strict = strict
        self._splitter = Splitter(phrases, silenced)
        self._weights = weights or shipped_weights()

    @classmethod
    def from_config(cls, config: Offline) -> Self:
        return cls(config.strict, config.phrases, config.silence)

    def judge(
        self, exchanges: Sequence[Exchange], earlier: Sequence[Exchange] = (), flagged: Collection[str] = ()
    ) -> list[Incident]:
        """Return the incidents in consecutive exchanges of one session, both sure and possible.

        `earlier` are the outlines of the exchanges before them, and `flagged` the keys of those with a sure incident.
        An exchange that goes on about an earlier mistake gives an incident that lists that exchange too, and the store
        makes one of the two. So it does not matter how a session is divided between calls.
        """
        incidents = []
        outlines = list(earlier)
        sure_keys = set(flagged)
        for exchange in exchanges:
            found = self._incidents_in(exchange, outlines[-LOOKBACK:], sure_keys)
            if any(incident.sure for incident in found):
                sure_keys.add(exchange.key)
            incidents += found
            outlines.append(exchange.outline())
        return incidents

    def explain(self, exchange: Exchange, earlier: Sequence[Exchange] = ()) -> Explanation:
        """Say what the verdict on one exchange is, and why."""
        reading = self._read(exchange, [other.outline() for other in earlier[-LOOKBACK:]])
        verdict, reason = weigh(reading, self._weights, self._strict)
        return Explanation(verdict, [*observations(self._quotable(reading)), reason])

    def admissions(self, exchange: Exchange) -> list[tuple[Turn, str]]:
        """Return the agent's sentences that look like admissions, the strongest first."""
        said = sorted(self._read(exchange, []).agent, key=lambda pair: -cue_strength(pair[1]))
        return [(reply, sentence.text) for reply, sentence in said if cue_strength(sentence) > 0]

    def _read(self, exchange: Exchange, outlines: list[Exchange]) -> Reading:
        return read(self._splitter, without_acknowledgements(exchange), outlines)

    def _incidents_in(self, exchange: Exchange, outlines: list[Exchange], flagged: set[str]) -> list[Incident]:
        """Return the incidents of one exchange. There are several only if its complaint names several mistakes."""
        reading = self._read(exchange, outlines)
        verdict, _ = weigh(reading, self._weights, self._strict)
        if verdict == "dropped":
            return []

        # Even a possible hit is sure if it goes on about a known mistake.
        if verdict == "kept" or any(outline.key in flagged for outline in outlines):
            earlier = [self._read_outline(outline, outline.key in flagged) for outline in outlines]
            quotable = self._quotable(reading)
            first_key = continued_mistake(quotable, earlier, flagged)
            if first_key is not None:
                incident = sure_incident(self._splitter, quotable, earlier)
                return [replace(incident, exchanges=[first_key, exchange.key])] if incident else []
            if verdict == "kept":
                return self._new_mistakes(quotable, earlier)

        incident = possible_incident(self._splitter, self._barely_quotable(reading))
        return [incident] if incident else []

    def _new_mistakes(self, reading: Reading, earlier: list[Reading]) -> list[Incident]:
        before = [reading.previous] if reading.previous else []
        readings = [read(self._splitter, part, before) for part in one_for_each_mistake(self._splitter, reading)]
        incidents = [sure_incident(self._splitter, part, earlier) for part in readings or [reading]]
        return [incident for incident in incidents if incident]

    # Whatever is quoted is read again after redaction, since cutting a text first could hide a secret from it.

    def _quotable(self, reading: Reading) -> Reading:
        """Read the turns that a sure incident may quote."""
        wanted = {*first_and_last(reading.replies), *(reply for reply, sentence in reading.agent if sentence.cues)}
        replies = [_as_far_as_read(reply, reading) for reply in reading.replies if reply in wanted]
        before = [_redacted(reading.previous, reading.previous.replies[-1:])] if reading.previous else []
        return read(self._splitter, _redacted(reading.exchange, replies), before)

    def _barely_quotable(self, reading: Reading) -> Reading:
        """Read only the turns that a possible incident quotes."""
        replies = []
        if reading.agent:
            strongest_reply, _ = max(reading.agent, key=lambda pair: cue_strength(pair[1]))
            replies.append(_as_far_as_read(strongest_reply, reading))
        before = [_redacted(reading.previous, [])] if reading.previous else []
        return read(self._splitter, _redacted(reading.exchange, replies), before)

    def _read_outline(self, outline: Exchange, is_flagged: bool) -> Reading:
        """Read an earlier exchange. Its replies matter only if a later complaint may be about the same mistake."""
        return read(self._splitter, _redacted(outline, outline.replies if is_flagged else []), [])


def _as_far_as_read(reply: Turn, reading: Reading) -> Turn:
    """Drop the lines of a long reply that come well after anything that may be quoted, to spare their redaction."""
    last_read = max((sentence.at for turn, sentence in reading.agent if turn is reply and sentence.cues), default=0)
    line_end = reply.text.find("\n", last_read + REPLY_CHARS)
    if line_end < 0 or "PRIVATE KEY" in reply.text:
        return reply
    return replace(reply, text=reply.text[:line_end])


def _redacted(exchange: Exchange, replies: list[Turn]) -> Exchange:
    """Return a redacted copy of the exchange, with only the human's turn and these replies."""
    return Exchange(exchange.session, [redacted(turn) for turn in (exchange.human, *replies)])


def without_acknowledgements(exchange: Exchange) -> Exchange:
    """Return the exchange less what the agent says about being stopped by one of our guards.

    That is its next reply, and any later line on the subject of the rule. The rule worked, so it is no mistake.
    """
    turns = []
    rule_terms: set[str] = set()
    was_just_stopped = False
    for turn in exchange.turns:
        if turn.outcome == "blocked":
            rule_terms.update(subject_of(turn.text))
            was_just_stopped = True
        if turn.role != "assistant":
            turns.append(turn)
        elif was_just_stopped:
            was_just_stopped = False
        elif rule_terms:
            lines = [line for line in turn.text.splitlines() if rule_terms.isdisjoint(subject_of(line))]
            turns.append(replace(turn, text="\n".join(lines)))
        else:
            turns.append(turn)
    return Exchange(exchange.session, turns)


def reminders_in(exchange: Exchange) -> list[Reminder]:
    """Return the reminders that cues can find: what the human put as standing, and plain reusable instructions."""
    turn = exchange.human
    found = list(instructions_in(turn.text)) if exchange.can_remind else []
    if found and redact(turn.text) != turn.text:  # Few turns hold a reminder, and only those are redacted.
        found = list(instructions_in(redact(turn.text)))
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
        for number, guidance in enumerate(found)
    ]
