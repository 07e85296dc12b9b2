"""Rules that the human stated and lessons that the agent drew, worded so that they can be followed."""

from collections.abc import Iterable

from extractor.wording.guidance import guidance_in
from extractor.wording.sentences import Sentence


def rule_in(sentences: Iterable[Sentence]) -> str:
    return guidance_in("\n".join(sentence.text for sentence in sentences if sentence.words), "user")


def lesson_in(sentences: Iterable[Sentence]) -> str:
    """`sentences` carry their cues about the work."""
    return guidance_in("\n".join(sentence.text for sentence in sentences if "lesson" in sentence.cues), "assistant")
