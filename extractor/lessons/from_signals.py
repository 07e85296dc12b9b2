"""Sightings from signals, for `signals --remember`. What is proposed is up to `promotion`, and no rule is written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.lessons import promotion
from extractor.lessons.candidates import Support, support_for
from extractor.lessons.guidance import as_sentence, guidance_of
from extractor.lessons.recurrence import record, sighting_of
from extractor.lessons.subjects import subject_of
from extractor.signals import Hit, families_in
from extractor.stages.context import Run
from extractor.store import candidates, findings
from extractor.store.candidates import Sighting
from extractor.transcript.incidents import SEVERITIES, Incident
from extractor.wording.words import sentences

_KINDS = ("preference", "workflow", "correction", "friction")
_STANDING = {"preference", "rule", "workflow"}
_RUDE = {"swearing", "insult", "filth"}

_EMPHASIS = re.compile(r"(?i)\b(?:fucking?|goddamn(?:ed)?|damn|bloody) (?=\w)")
_CLAUSE_START = re.compile(r"^|(?<=[,;:] )")
_QUOTATION = re.compile(r"[\"“`«「]|(?<!\w)'")
_PREAMBLE = re.compile(
    r"(?i)^(?:(?:no(?=,)|\w+(?=, (?:always|never|please) )|ok|okay|and|also|but|so|please|I want you to"
    r"|next time|from now on|going forward|in (?:the )?future),? )+"
)
_REWORDINGS = (
    (r"(?i)^I(?:'d| would)? (?:\w+ly )?prefer (?!you|that|if|it)", "Prefer "),
    (r"(?i)^(?:why do )?you keep (?=\w+ing\b)(.+?)\??$", r"Stop \1"),
    (r"(?i)^I(?:'ve| have)? (?:already )?(?:told|asked) you (?:not to|to not) ", "Do not "),
    (r"(?i)^I(?:'ve| have)? (?:already )?told you to (?=use|always|never)", ""),
    (r"(?i)^.{0,40}\b(?:claude|agents)\.md\b.{0,20}? that ", ""),
    (r"(?i), (?:it|that|this)(?:'s| is| gets) (?:\w+ ){0,2}(?:annoying|frustrating|irritating|tiring|maddening)$", ""),
    (r"(?i),? (?:from now on|going forward|please|I told you)$", ""),
)
_ORDER = re.compile(r"(?i)(?:always|never|stop|quit|prefer|don't|do not) |use \S+$")
_CONDITION = re.compile(r"(?i)(?:if|unless|when|whenever|while|before|after|until|in|on|for(?! the \w+ time)) ")
_OF_THE_MOMENT = re.compile(
    r"(?i)\b(?:this|that|it|these|those)(?: again| anymore)?$|\b(?:usual|last time|yet|follow this)\b|[?:]$"
)
_FIRST_PERSON = re.compile(r"(?i)(?:I|my)\b")


class Remembered(Struct):
    supports: list[Support]  # The candidates that the hits speak for, in whatever state.
    without_guidance: int  # Turns that said nothing that would hold beyond that once.


def remember(run: Run, hits: Iterable[Hit]) -> Remembered:
    """The caller holds the lock. Remembering the same turns again changes nothing."""
    turns = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: (hit.time, hit.key)):
        turns[hit.key].append(hit)
    sightings = {key: sighting for key, of_turn in turns.items() if (sighting := _sighting(run, of_turn))}
    ids = dict.fromkeys(id for key, sighting in sightings.items() for id in _file(run, key, sighting))
    supports = [support_for(run.db, candidates.get(run.db, id)) for id in ids]
    # Staged quietly, a proposal is not announced later to the user who is looking now, and never skips approval.
    promotion.stage(run, supports, quietly=True)
    for folder in sorted({support.candidate.extras for support in supports}):
        promotion.rewrite_pending(run, folder)
    return Remembered([support for support in supports if support.sightings], len(turns) - len(sightings))


def _file(run: Run, key: str, sighting: Sighting) -> Iterator[str]:
    """Count the turn once, as its incident if it has one. Yields the ids of the candidates that this touches."""
    finding = next((each for each in findings.shown_by(run.db, [key]) if each.status != "possible"), None)
    if finding:
        if finding.id != sighting.id and (id := candidates.candidate_of(run.db, sighting.id)):
            candidates.remove_sighting(run.db, sighting.id)
            yield id
        if finding.status == "dismissed" or not finding.followed:
            return
        known = sighting_of(finding)
        worded = replace(known, guidance=sighting.guidance, is_stated=sighting.is_stated, terms=sighting.terms)
        sighting = known if known.guidance else worded
    yield record(run.db, sighting, run.notebook_for(sighting.session).extras)


def _sighting(run: Run, of_turn: list[Hit]) -> Sighting | None:
    telling = (hit for kind in _KINDS for hit in of_turn if hit.kind == kind)
    hit, guidance = next(((hit, words) for hit in telling if (words := _guidance(hit))), (None, ""))
    if not hit:
        return None
    return Sighting(
        # An incident that opens with this turn gets the same id, and so takes this one's place.
        id=hit.key[:8],
        origin="signal",
        session=hit.session,
        time=hit.time,
        day=run.local(hit.session, hit.time).date().isoformat(),
        severity=max((each.severity for each in of_turn), key=SEVERITIES.index),
        summary=hit.text,
        evidence=[hit.evidence],
        terms=subject_of(guidance),
        guidance=guidance,
        is_stated=hit.kind in ("preference", "workflow"),
        is_severe_correction=any(each.kind == "correction" and each.severity == "high" for each in of_turn),
    )


def _guidance(hit: Hit) -> str:
    """The human's own words, without the heat, if they would make sense in a rules file."""
    for sentence in sentences(_EMPHASIS.sub("", hit.text.replace("’", "'"))):
        for clause in _clauses(sentence):
            words = _reworded(clause)
            families = families_in(clause)
            if _OF_THE_MOMENT.search(words) or families & _RUDE or not subject_of(words):
                continue
            if _ORDER.match(words):
                return as_sentence(words)
            if advice := guidance_of(_as_incident(hit, words)):
                return advice
            if families & _STANDING and not families & {"correction", "friction"}:
                return f"Keep in mind: “{as_sentence(words)}”" if _FIRST_PERSON.match(words) else as_sentence(words)
    return ""


def _clauses(sentence: str) -> list[str]:
    """The sentence from each of its clauses on, up to where a quotation opens. A condition is never cut off."""
    if _CONDITION.match(_PREAMBLE.sub("", sentence)):
        return [sentence]
    quotation = _QUOTATION.search(sentence)
    end = quotation.start() if quotation else len(sentence)
    return [sentence[start.start() :] for start in _CLAUSE_START.finditer(sentence, 0, end)]


def _reworded(clause: str) -> str:
    words = _PREAMBLE.sub("", clause).rstrip(".! ")
    for pattern, replacement in _REWORDINGS:
        words = re.sub(pattern, replacement, words)
    return words


def _as_incident(hit: Hit, words: str) -> Incident:
    return Incident(hit.session, [hit.key], [replace(hit.evidence, text=words)], [], words, hit.severity, "offline")
