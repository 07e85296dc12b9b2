"""Rules that the human stated and lessons that the agent drew, worded so that they can be followed."""

import re
from collections.abc import Iterable

from extractor.judges.offline.passages import plain
from extractor.judges.offline.patterns import words_of
from extractor.judges.offline.sentences import Sentence
from extractor.judges.offline.topics import topic_of

LONGEST = 220

_CLAUSE_END = re.compile(r"[,;:，；：、—–]\s*| - ")
_MENTIONED = re.compile(r'"[^"]*"|“[^“”]*”|`[^`]*`')


def rule_in(sentences: Iterable[Sentence]) -> str:
    for sentence in sentences:
        text = plain([sentence])
        start = _rule_start(sentence, text) if sentence.words and len(text) <= LONGEST else None
        if start is not None and (guidance := _reworded(sentence, text[start:])):
            return guidance
    return ""


def lesson_in(sentences: Iterable[Sentence]) -> str:
    """`sentences` carry their cues about the work."""
    said = (sentence for sentence in sentences if "lesson" in sentence.cues and len(sentence.text) <= LONGEST)
    return next(filter(None, (_reworded(sentence, plain([sentence])) for sentence in said)), "")


def _rule_start(sentence: Sentence, text: str) -> int | None:
    """Where the clause that states a rule starts, or the condition just before it."""
    meant = _MENTIONED.sub(lambda match: "0" * len(match[0]), text)
    starts = [0, *(match.end() for match in _CLAUSE_END.finditer(meant))]
    condition, is_introduced = None, False
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        words = words_of(meant[start:end])
        found = {family for language in sentence.languages for family in language.families("rule", words)}
        is_instruction = "instructed" in found or (is_introduced and "directs" in found)
        if "standing" in found or (is_instruction and "once" not in sentence.families("rule")):
            return start if condition is None else condition
        condition = start if "condition" in found else None
        is_introduced = "introduces" in found
    return None


def _reworded(sentence: Sentence, text: str) -> str:
    """ "I told you not to push to main!" as "Do not push to main.", or nothing if it names no subject."""
    for language in sentence.languages:
        for pattern, replacement in language.file.rewordings.items():
            text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    text = text.rstrip(".!?。！？ ")
    if not topic_of([Sentence(0, text, [], sentence.languages, set())]):
        return ""
    return text[0].upper() + text[1:] + ("。" if text[-1] >= "\u3000" else ".")
