"""Tells guidance that reads as a rule from a scrap of conversation.

Offline, guidance is the human's own sentence, lightly reworded. Many such sentences make sense only where they were
said: "We only do patch", "Keep the same structure". The signs of that are English, so other languages pass.
"""

import re
from functools import lru_cache

from extractor.wording.sentences import BLANK, masked
from extractor.wording.words import terms

MOST_WORDS = 24

_OCCASION = r"(?:when(?:ever)?|if|before|after|while|once|unless|for|in|on|at|during|(?:any|every|each) time)\b"
_NARRATION = r"(?!i(?:['’]m| am) (?!\w+ing\b))(?:i|we|you|it|they|this|that|there|these|those)\b"
_FACT = r"(?:the|an?|our|my|i)\b|[\w-]+ (?:is|are)\b"
_GERUND = r"\w*[aeiou]\w*ing\b"
_OBLIGATION = r"\b(?:should|must) \w"
_FIRM_HABIT = r"we (?:always|never|only|do not|don['’]?t) (?!do |need |want |have )\w+ \w"
_CHOICE = r"we use\b.*\b(?:not|instead|rather)\b"
_COMMAND_WORD = r"\b(?:always|never|do not|don['’]?t|should|must|have to|make sure)\b"

_FLAWS = [
    # It points at something in the conversation.
    r"\b(?:the same|the (?:latest|new|old|other)|this one|now|today|yet|earlier|above)\b",
    r"^(?:\S+ ){1,3}(?:these|those|this(?! (?:repo|project|codebase|workspace)))\b",
    # Its object was left out.
    r"^(?:always |never |do not )?(?:include|add|put|use|keep|mention|remove) (?:in|to|into|for|from|on|with)\b",
    # It is a step of the task in hand.
    r"^(?:keep|continue|start) (?!\w*thing)\w+ing\b",
    r"^(?:create|make|write|add) (?:a new|another)\b(?!.* (?:for|when|before|after)\b)",
    r"^(?:update|change|fix|save|make|rename|remove) (?:the|a|x)\b(?!.* (?:when\w*|before|after|every)\b)",
    r"\buntil (?:all|the|it)\b|\bthen stop\b",
    # Two sentences were run together, or a word is left over from rewording.
    r"\band it \w+s\b",
    rf"^(?!{_OCCASION}|ensure)\w+ (?:you|we|i) (?:need|have|should|want|can)\b",
    r"\b(?:if|and|or|but|the|a)$",
]


@lru_cache(maxsize=1024)
def reads_as_rule(guidance: str) -> bool:
    """Return whether a reader who never saw the conversation would take `guidance` for an instruction."""
    text = re.sub(f"{BLANK}+", "x", masked(guidance)).casefold().strip(".!… ")
    if not guidance.isascii() and not re.search(r"\b(?:the|to|not|always|never)\b", text):
        return True
    if len(text.split()) > MOST_WORDS or text.endswith("?"):
        return False
    if any(re.search(flaw, text) for flaw in _FLAWS):
        return False
    return _instructs(_main_clause(text))


def _main_clause(text: str) -> str:
    """Return what follows an opening "Before a deploy,". With no comma, where that ends cannot be told."""
    if re.match(_OCCASION, text) and "," in text:
        return text.split(",", 1)[1].strip()
    return text


def _instructs(clause: str) -> bool:
    """Return whether a clause is a command, an obligation, a firm habit of the team's, or a fact to remember."""
    if re.match(_OCCASION, clause):
        # With no comma, only a word such as "always" shows the command.
        return bool(re.search(_COMMAND_WORD, clause))
    if re.match(_FIRM_HABIT, clause) or re.match(_CHOICE, clause):
        return True
    if re.search(_OBLIGATION, clause):
        return not clause.startswith("i ")
    if re.match(_NARRATION, clause) or re.match(_GERUND, clause):
        return False
    return not re.match(_FACT, clause) or len(terms(clause)) >= 2
