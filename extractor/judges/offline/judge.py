"""The offline judge's face: exchanges in, incidents out."""

from collections.abc import Collection, Sequence
from typing import Self

from extractor.judges.offline.entries import incident_of
from extractor.judges.offline.guards import without_acknowledgements
from extractor.judges.offline.model import Model, shipped
from extractor.judges.offline.passages import force
from extractor.judges.offline.reading import Reading, read
from extractor.judges.offline.reasons import observations
from extractor.judges.offline.summary import first_and_last
from extractor.judges.offline.topics import continued
from extractor.judges.offline.verdicts import Explanation, weigh
from extractor.settings.config import Offline
from extractor.transcript.exchanges import LOOKBACK, Exchange, redacted
from extractor.transcript.incidents import Incident
from extractor.transcript.turns import Turn
from extractor.wording.sentences import Splitter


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
