"""Picking reusable guidance out of what was said, worded so that it could stand in an instruction file."""

import re
from collections.abc import Iterator

from msgspec import Struct

from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Role
from extractor.wording.patterns import words_of
from extractor.wording.sentences import Sentence, Splitter
from extractor.wording.words import terms

LONGEST = 200

_CLAUSE_END = re.compile(r"[,;:，；：、—–]\s*| - ")
_MENTIONED = re.compile(r'"[^"]*"|“[^“”]*”|`[^`]*`')
_SPLITTER = Splitter()


class Guidance(Struct, frozen=True):
    text: str
    said: str  # The words that it was taken from.
    is_stated: bool  # It was put as standing.


def guidance_in(text: str, role: Role) -> str:
    """What to do next time, or "" if nothing in `text` would hold beyond this once."""
    if role == "user":
        return next((guidance.text for guidance in instructions_in(text)), "")
    lessons = (one for one in _SPLITTER.split(text, "work") if "lesson" in one.cues and len(one.text) <= LONGEST)
    return next(filter(None, (_reworded(one, one.text) for one in lessons)), "") if role == "assistant" else ""


def instructions_in(text: str) -> Iterator[Guidance]:
    for sentence in _SPLITTER.split(text, "rule"):
        start = _rule_start(sentence, sentence.text) if len(sentence.text) <= LONGEST else None
        if start is not None and (guidance := _reworded(sentence, sentence.text[start:])):
            yield Guidance(guidance, sentence.text, True)


def as_sentence(text: str) -> str:
    text = clip(one_line(text), 2 * LONGEST)
    stop = "" if not text or text.endswith(tuple(".!?…”。！？")) else "。" if text[-1] >= "\u3000" else "."
    return text[:1].upper() + text[1:] + stop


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
    generic = {term for language in sentence.languages for term in terms(language.file.generic)}
    return as_sentence(text) if set(terms(text)) - generic else ""
