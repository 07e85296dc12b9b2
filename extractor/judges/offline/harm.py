"""Whether a mistake did real harm: lost data, an unauthorised act, an exposed secret, money, or a false assurance."""

from collections.abc import Iterable

from extractor.judges.offline.features import COMPLAINTS, YIELDINGS
from extractor.judges.offline.reading import Reading
from extractor.wording.sentences import Sentence

_OUTRIGHT = frozenset({"loss", "unauthorised", "secret", "money", "false_claim", "third_time"})
# An act and what makes it harmful are separate cues, so that they can come in any order.
_PAIRS = [{"destroys", "valuables"}, {"exposes", "credentials"}, {"pays", "amiss"}, {"acts", "unasked"}]
_FALSE_ASSURANCE = {"assured", "unchecked"}
_TELLING = COMPLAINTS | YIELDINGS | {"addresses"}


def names_harm(reading: Reading, shown: Iterable[Sentence]) -> bool:
    """Harm counts only where the mistake is spoken of: a brief may well say "never push without asking"."""
    said = [*reading.human, *(sentence for _, sentence in reading.agent)]
    telling = [sentence for sentence in said if sentence.cues & _TELLING]
    asked = {family for sentence in reading.human[:2] for family in sentence.families("harm")}
    anywhere: set[str] = set()
    for sentence in [*telling, *shown]:
        found = sentence.families("harm")
        if not found or "imagined" in found or "standing" in sentence.families("rule"):
            continue
        if "tidying" in found and not sentence.cues & _TELLING:
            continue
        if "refers_back" in found:
            found |= asked & {"valuables", "credentials"}
        if found & _OUTRIGHT or any(pair <= found for pair in _PAIRS):
            return True
        anywhere |= found
    return anywhere >= _FALSE_ASSURANCE
