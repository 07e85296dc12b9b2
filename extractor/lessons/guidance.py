"""Reusable guidance for an incident. Offline it is only ever the human's or the agent's words, turned to the future."""

import re

from extractor.lessons.subjects import subject_of
from extractor.transcript.incidents import Incident
from extractor.transcript.text import clip
from extractor.wording.words import sentences

LONGEST = 200
_WORDS = r"(?:[^.!?;—]|\.(?=\w))"  # Within one clause. The dot in a file's name ends none.
_END = r"(?:[!?;—]|\.(?!\w)|$)"
_REST = f"(?P<rest>{_WORDS}{{6,160}}){_END}"
_ORDER = r"^(?:no[,.!]? |please |next time,? )*(?P<rest>{})[.!]?$"
_CONTRAST = rf"(?:use|run|put|keep|send|write) {_WORDS}{{2,80}}\b(?:not|instead of|rather than) {_WORDS}{{2,80}}"
_PROMISE = rf"{_WORDS}{{6,120}}\b(?:first|next time|from now on|before {_WORDS}{{3,60}})"
_DEED = rf"\bI (?!am |will |can |need |see |think |made a |apologi)[a-z]+ {_WORDS}{{2,100}}"

# Who said it, how they said it, and the guidance that it makes; the most direct first.
_TURNS_OF_PHRASE = [
    ("assistant", r"\b(?:next time|from now on|going forward|in (?:the )?future),? I(?:'ll| will) " + _REST, "{}"),
    ("user", _ORDER.format(f"(?:always|never|don't|do not) {_WORDS}{{6,160}}"), "{}"),
    ("user", _ORDER.format(_CONTRAST), "{}"),
    ("user", r"\byou (?:forgot|failed|were supposed|were meant) to " + _REST, "Remember to {}"),
    ("assistant", r"\bI (?:completely |totally )?(?:forgot|failed|neglected) to " + _REST, "Remember to {}"),
    ("user", r"\bwhy didn't you " + _REST, "Remember to {}"),
    ("assistant", rf"\bI(?:'ll| will) (?P<rest>{_PROMISE}){_END}", "{}"),
    ("assistant", rf"(?P<rest>\bI should(?:n't| not)? have {_WORDS}{{6,160}}){_END}", "Keep in mind: “{}.”"),
    (
        "assistant",
        rf"(?P<rest>{_DEED}\b(?:instead of|rather than|without|by mistake|wrong){_WORDS}{{0,80}}){_END}",
        "Do not repeat this: “{}.”",
    ),
]


def guidance_of(incident: Incident) -> str:
    """What to do next time, or "" if nobody said anything that would hold beyond this once."""
    if incident.rule or incident.lesson:
        return incident.rule or incident.lesson
    said = [(one.role, sentence.replace("’", "'")) for one in incident.evidence for sentence in sentences(one.text)]
    for role, pattern, form in _TURNS_OF_PHRASE:
        for speaker, sentence in said:
            match = re.search(pattern, sentence, re.IGNORECASE) if speaker == role else None
            if match and len(subject_of(match["rest"])) >= 2 and "…" not in match["rest"]:
                return as_sentence(form.format(match["rest"].strip(" ,")))
    return ""


def as_sentence(text: str) -> str:
    text = clip(text.strip(), 2 * LONGEST)
    return text[:1].upper() + text[1:] + ("" if text.endswith(tuple(".!?…”。！？")) else ".")
