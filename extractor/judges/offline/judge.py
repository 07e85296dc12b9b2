"""The offline judge's face: exchanges in, incidents out."""

from collections.abc import Collection, Sequence

from extractor.judges.incidents import Incident
from extractor.judges.offline.entries import incident_of
from extractor.judges.offline.reading import Reader
from extractor.judges.offline.verdicts import Explanation, weigh
from extractor.transcript.exchanges import Exchange
from extractor.transcript.turns import Turn


class OfflineJudge:
    def __init__(self, strict: bool = False, phrases: Sequence[str] = (), silenced: Sequence[str] = ()) -> None:
        self._strict = strict
        self._reader = Reader(phrases, silenced)

    def judge(
        self, exchanges: Sequence[Exchange], earlier: Sequence[Exchange] = (), flagged: Collection[str] = ()
    ) -> list[Incident]:
        """The incidents in consecutive exchanges of one session, sure and possible."""
        incidents = []
        for exchange in exchanges:
            verdict = self.explain(exchange, earlier).verdict
            if verdict != "dropped":
                safe = exchange.redacted()
                incidents.append(incident_of(safe, self._reader.read(safe), verdict == "kept"))
        return incidents

    def explain(self, exchange: Exchange, earlier: Sequence[Exchange] = ()) -> Explanation:
        return weigh(self._reader.read(exchange), self._strict)

    def admissions(self, exchange: Exchange) -> list[tuple[Turn, str]]:
        """The agent's sentences that most look like admissions, best first."""
        return [(sentence.turn, sentence.text) for sentence in self._reader.read(exchange).agent if sentence.cues]
