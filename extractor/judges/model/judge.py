"""The model judge: asks a model for the mistakes and reminders in some exchanges."""

from collections.abc import Iterator, Sequence

import msgspec

from extractor.judges.model import prompts
from extractor.judges.model.answers import Found, Judgement, found_in
from extractor.judges.model.checks import UnsoundAnswer, fault_in, is_copied
from extractor.judges.model.condense import Line, Passage, lines_of, shown, transcript_of
from extractor.judges.model.grounding import grounded
from extractor.models import BadAnswer, Model
from extractor.transcript.redaction import redact
from extractor.transcript.turns import Question, digest

# For estimates: about what real sessions come to, with the prompts, the filing and thinking.
INPUT_TOKENS_EACH = 220
OUTPUT_TOKENS_EACH = 60


class ModelJudge:
    """Asks about exchanges, and caches what was found in each.

    The cache is by exchange, not by request, so that it holds however the exchanges are next put together.
    """

    def __init__(self, model: Model, owner_guidance: str = "") -> None:
        self._model = model
        self._system = prompts.JUDGE
        if owner_guidance.strip():
            self._system += prompts.GUIDANCE.format(redact(owner_guidance.strip()))

    @property
    def room(self) -> int:
        """How many characters of transcript fit in a request."""
        return self._model.room - len(self._system)

    def judge(self, requests: Sequence[list[Passage]]) -> Iterator[tuple[list[Passage], Found | BadAnswer]]:
        """Yield each request in order, with what was found in it or why its answer is bad. Raises Unavailable.

        Nothing is cached until the caller, who sees many answers together, believes it and calls `remember`.
        """
        transcripts = (transcript_of(lines_of(request)) for request in requests)
        for number, answer in self._model.ask_each(self._system, transcripts, Judgement, cached=False):
            request = requests[number]
            if isinstance(answer, BadAnswer):
                yield request, answer
            else:
                yield request, self._checked(answer, lines_of(request))

    def _checked(self, answer: Judgement, lines: list[Line]) -> Found | UnsoundAnswer:
        fault = fault_in(answer, lines)
        if fault:
            return UnsoundAnswer(self._model.name, fault)
        for mistake in answer.incidents:
            if is_copied(mistake, lines):  # One such among good ones is left to the user.
                mistake.sure = False
        return grounded(found_in(answer, lines), lines)

    def remember(self, questions: list[Question], found: Found) -> None:
        """Cache, for each of these exchanges, its share of what was found."""
        shares = {self._cache_key(question): _share_of(found, question.key) for question in questions}
        self._model.remember({key: msgspec.json.encode(share).decode() for key, share in shares.items()})

    def recall(self, question: Question) -> Found | None:
        """Return what the model found in this exchange, if it was asked before."""
        try:
            return msgspec.json.decode(self._model.recall(self._cache_key(question)) or "", type=Found)
        except msgspec.DecodeError:
            return None

    def _cache_key(self, question: Question) -> str:
        return digest(self._model.id, self._system, question.key, *map(shown, question.exchange.turns))


def _share_of(found: Found, key: str) -> Found:
    incidents = [incident for incident in found.incidents if key in incident.exchanges]
    reminders = [reminder for reminder in found.reminders if reminder.exchange == key]
    return Found(incidents, reminders, found.continued if incidents else {})
