"""Cutting a human turn into its own sentences, with the cues in each and what each is about."""

from collections.abc import Collection
from functools import cache

from msgspec import Struct

from extractor.wording.cue_files import language
from extractor.wording.guidance import instructions_in
from extractor.wording.likeness import subject_of
from extractor.wording.own_words import own_words
from extractor.wording.sentences import SENTENCE_CHARS, typed, without

_VOID_WHEN_ASKED = {"decision", "leaning", "approval", "assent", "praise", "content"}


class Remark(Struct, eq=False):
    """One sentence of the human's."""

    text: str
    words: list[str]  # Without what it only mentions.
    families: dict[str, int]  # The families of its cues, each with how many words come before the cue.
    topic: list[str]

    @property
    def is_question(self) -> bool:
        return self.words[-1:] == ["?"]

    def has(self, *families: str) -> bool:
        """Tell whether it has a cue of any of these families."""
        return not self.families.keys().isdisjoint(families)


def remarks_in(text: str, names: Collection[str] = ()) -> list[Remark]:
    """Read the human's own sentences in `text`. `names` are the agent's, and are no cue however rude they are."""
    standing = [guidance.said for guidance in instructions_in(text) if guidance.is_standing]
    remarks = []
    for sentence in typed(own_words(text), names):
        families = sentence.places("human") | sentence.places("signal")
        if sentence.words[-1:] == ["?"] and "," not in sentence.words:
            families = {family: place for family, place in families.items() if family not in _VOID_WHEN_ASKED}
        if any(sentence.text in said for said in standing):
            families["preference"] = 0
        remarks.append(Remark(sentence.text, sentence.words, families, topic_of(without(names, sentence.text))))
    return remarks


def topic_of(text: str) -> list[str]:
    """Return the terms that say what `text` is about, without those that only say how the human feels."""
    return [term for term in subject_of(text[:SENTENCE_CHARS]) if term not in _feelings()]


@cache
def _feelings() -> frozenset[str]:
    return frozenset(subject_of(*language("english").listed("feeling")))
