"""Tells how bad a mistake was, and whether it is significant enough for a post-mortem."""

from collections.abc import Iterable, Sequence

from extractor.judges.offline.reading import (
    ADMISSIONS,
    COMPLAINTS,
    CONCESSIONS,
    CORRECTIONS,
    FAILURES,
    STILL_FAILING,
    Reading,
    cues_of,
)
from extractor.transcript.incidents import Severity
from extractor.wording.sentences import Sentence

_HARMS = frozenset({"loss", "unauthorised", "secret", "money", "false_claim", "third_time"})
# An act and what makes it harmful are separate cues, so that they can come in any order.
_HARMFUL_PAIRS = [{"destroys", "valuables"}, {"exposes", "credentials"}, {"pays", "amiss"}, {"acts", "unasked"}]
_FALSE_ASSURANCE = {"assured", "unchecked"}

_ABOUT_THE_MISTAKE = COMPLAINTS | CONCESSIONS | {"addresses"}
_FIRM = CORRECTIONS | STILL_FAILING | ADMISSIONS | {"regressed", "annoyed"}


def severity_of(reading: Reading, *, is_significant: bool, has_standing_instruction: bool) -> Severity:
    """Grade a mistake by its harm, and by how firmly it was spoken of."""
    cues = cues_of([*reading.human, *reading.agent_sentences])
    if is_significant or {"reminds", "annoyed"} <= cues:
        return "high"
    if has_standing_instruction or cues & _FIRM:
        return "medium"
    return "low"


def is_third_failure(reading: Reading, earlier: Sequence[Reading]) -> bool:
    """Return whether the human reports for the third time or more that something fails."""
    if not cues_of(reading.human) & STILL_FAILING or not cues_of(reading.previous_human) & FAILURES:
        return False
    reports = [other for other in earlier[-3:] if cues_of(other.human) & FAILURES]
    return len(reports) >= 2


def names_harm(reading: Reading, quoted: Iterable[Sentence]) -> bool:
    """Return whether the mistake lost data, went unauthorised, exposed a secret, cost money or was a false assurance.

    Harm counts only in sentences about the mistake, since a brief may well say "never push without asking".
    """
    said = [*reading.human, *reading.agent_sentences]
    about_the_mistake = [sentence for sentence in said if sentence.cues & _ABOUT_THE_MISTAKE]
    named_by_human = {cue for sentence in reading.human[:2] for cue in sentence.families("harm")}
    anywhere: set[str] = set()
    for sentence in [*about_the_mistake, *quoted]:
        cues = sentence.families("harm")
        if not cues or "imagined" in cues or "standing" in sentence.families("rule"):
            continue
        if "tidying" in cues and not sentence.cues & _ABOUT_THE_MISTAKE:
            continue
        if "refers_back" in cues:
            cues |= named_by_human & {"valuables", "credentials"}
        if cues & _HARMS or any(pair <= cues for pair in _HARMFUL_PAIRS):
            return True
        anywhere |= cues
    return anywhere >= _FALSE_ASSURANCE
