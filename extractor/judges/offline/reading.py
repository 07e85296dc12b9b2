"""Reading an exchange: its sentences, and the cues in each."""

import re
from collections.abc import Sequence

from msgspec import Struct

from extractor.judges.offline.languages import Voice, languages_of
from extractor.judges.offline.patterns import words_of
from extractor.transcript.exchanges import Exchange
from extractor.transcript.turns import Turn
from extractor.transcript.words import sentences, unquoted

OWN_PHRASE = "own_phrase"


class Sentence(Struct):
    turn: Turn
    text: str
    words: list[str]
    cues: set[str]


class Reading(Struct):
    human: list[Sentence]
    agent: list[Sentence]


class Reader:
    def __init__(self, phrases: Sequence[str], silenced: Sequence[str]) -> None:
        self._phrases = [phrase.casefold() for phrase in phrases if phrase.strip()]
        self._silenced = [re.compile(re.escape(phrase), re.IGNORECASE) for phrase in silenced if phrase.strip()]

    def read(self, exchange: Exchange) -> Reading:
        agent = [sentence for turn in exchange.replies[:2] for sentence in self._sentences(turn, "agent")]
        return Reading(self._sentences(exchange.human, "human"), agent)

    def _sentences(self, turn: Turn, voice: Voice) -> list[Sentence]:
        found = []
        for text in sentences(turn.text[:600]):
            meant = unquoted(text)
            for phrase in self._silenced:
                meant = phrase.sub(" … ", meant)
            words = words_of(meant)
            cues = {family for language in languages_of(meant) for family in language.families(voice, words)}
            if any(phrase in meant.casefold() for phrase in self._phrases):
                cues.add(OWN_PHRASE)
            found.append(Sentence(turn, text, words, cues))
        return found
