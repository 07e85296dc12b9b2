"""Reading a human turn: its own sentences, with the cues in each and what each is about."""

from collections.abc import Collection
from functools import cache

from msgspec import Struct

from extractor.wording.guidance import instructions_in
from extractor.wording.languages import language
from extractor.wording.likeness import subject_of
from extractor.wording.sentences import SENTENCE_CHARS
from extractor.wording.typed import typed, without

_VOID_WHEN_ASKED = {"decision", "leaning", "approval", "assent", "praise", "content"}


class Said(Struct, eq=False):
    """One sentence."""

    text: str
    words: list[str]  # Without what it only mentions.
    families: dict[str, int]  # Each with how many words come before it.
    topic: list[str]

    @property
    def is_question(self) -> bool:
        return self.words[-1:] == ["?"]


def read(text: str, names: Collection[str] = ()) -> list[Said]:
    stated = [guidance.said for guidance in instructions_in(text) if guidance.is_stated]
    found = []
    for sentence in typed(text, names):
        families = sentence.places("human") | sentence.places("signal")
        if sentence.words[-1:] == ["?"] and "," not in sentence.words:
            families = {family: at for family, at in families.items() if family not in _VOID_WHEN_ASKED}
        if any(sentence.text in words for words in stated):
            families["preference"] = 0
        found.append(Said(sentence.text, sentence.words, families, topic_of(without(names, sentence.text))))
    return found


def families_in(sentence: str) -> set[str]:
    return {family for said in read(sentence) for family in said.families}


def topic_of(text: str) -> list[str]:
    return [term for term in subject_of(text[:SENTENCE_CHARS]) if term not in _feelings()]


@cache
def _feelings() -> frozenset[str]:
    return frozenset(subject_of(*language("english").listed("feeling")))
