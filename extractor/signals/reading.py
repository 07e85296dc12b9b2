"""Reading a human turn: the sentences that the human meant, and the cues in each.

Quotations, code, paths and lines of another conversation are blanked with filler of the same length, so that a
sentence can be read without them and still be quoted with them.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from msgspec import Struct

from extractor.signals.languages import Cue, cues_in, topic_of
from extractor.wording.words import sentences

MOST_SENTENCES = 40
BRIEF_CHARS = 1200
"""A longer turn is a brief or a document. Only its opening and its end speak to the agent about the agent."""

_FILLER = "0"
_MENTIONED = re.compile(
    r"""(?msx)
      ^[ \t]*(?:```|~~~) .*? (?:^[ \t]*(?:```|~~~)|\Z) | \"{3} .*? (?:\"{3}|\Z)
    | ^[ \t]{0,8}> [^\n]*
    | ^(?:[-=*]{3,12}|[\[<])[ ]?(?i:begin|start)\b .*? (?:^[-=\[<* ]{1,12}(?i:end)\b[^\n]*|\Z)
    | \b(?!You|We|That|It|Already|Just|Never)[A-Z][a-z]{1,20}[ ](?:said|says|wrote)[ ] [^.,!?\n"“`]*  # Hearsay.
    | ^[ \t]{0,8}[a-z]{6,10}[ ]{1,12}(?:low|medium|high)[ ]{1,12}\d [^\n]* (?>(?:\n[ ]{8}[^\n]*)*)  # Our own table.
    | ^[!-9;-~]{1,300}\.(?:jsonl?|md|txt|log):(?:\d{1,9}:|(?=\S)) [^\n]*  # What grep found.
    | ^[ \t]{0,8}(?:\[?[\d:/ -]{4,20}(?i:[ap]m)?\]?[ ]?)? \**(?i:user|human|assistant|agent|ai|bot|me)\**: [^\n]*
    | ^[ \t]{0,8}\[[\d:/ TZ-]{4,24}(?i:[ap]m)?\] [^\n]*
    | ^[ \t]{0,8}(?:\d[\d:/.,TZ+ -]{7,32})?\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b [^\n]*  # A program's log.
    | `[^`\n]{1,400}` | "[^"]{1,600}" | “[^“”]{1,600}” | „[^„“]{1,600}“ | «[^«»]{1,600}» | 「[^「」]{1,300}」
    | (?<!\w)['‘] (?>(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,200}) ['’](?!\w)
    | (?<![^\s(]) (?:https?://|[~.]{0,2}/|@) [!-~]*[a-zA-Z0-9/]
    | (?<![\w./-]) (?!(?i:claude|agents|memory|gemini)\.md) (?a:[\w-]{1,60}(?:[/_][\w-]{1,60}+|\.[a-z]{2,4}\b){1,12})
    """
)
_CENSORED = re.compile(r"(?i)\b(f)(?:\*ck|\*\*k|\*\*\*)|sh\*t|\bs\*\*[*t]")
_SHORT_LINE = re.compile(r"(?m)^(.{1,60})\n")  # Broken by the human, and not by wrapping.
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s_-]+")


class Sentence(Struct, eq=False, dict=True):
    text: str
    meant: str  # `text` with what is only mentioned blanked.
    cues: list[Cue]
    families: frozenset[str]
    names: list[re.Pattern[str]]

    @cached_property
    def topic(self) -> list[str]:
        return topic_of(_without(self.names, self.text), self.cues)


def read(text: str, names: Iterable[str] = ()) -> list[Sentence]:
    """The sentences of a human turn. `names` are the agent's own, which mean nothing however rude they are."""
    found = []
    patterns = [_name_pattern(name) for name in names if name.strip(" _-")]
    spans = list(_split(text))
    if len(spans) > MOST_SENTENCES or sum(len(blanked.replace(_FILLER, "")) for _, blanked in spans) > BRIEF_CHARS:
        del spans[3:-2]
        spans = [span for span in spans if not span[0].startswith(("- ", "* "))]
    for said, blanked in spans:
        meant = _CENSORED.sub(lambda oath: "fuck" if oath[1] else "shit", _without(patterns, blanked))
        cues = cues_in(_SHORT_LINE.sub(r"\1,\n", meant))
        mention = min((cue.at for cue in cues if cue.family == "mention"), default=None)
        if mention is not None:
            # From here on the words are someone else's, or are being searched for.
            cues = [cue for cue in cues if cue.at < mention or cue.family == "mention"]
        found.append(Sentence(said, meant, cues, frozenset(cue.family for cue in cues), patterns))
        if mention is not None and _hands_over(meant):
            break
    return found


def _hands_over(sentence: str) -> bool:
    """Whether a colon, or "… follows", leads into text with no quotation marks to say where it ends."""
    _, colon, rest = sentence.replace("：", ":").partition(":")
    if not colon:
        return sentence.rstrip(". ").endswith((" follows", " below"))
    return not rest.lstrip().startswith(_FILLER)


def _split(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence as it was said, and with what it only mentions blanked."""
    blanked = _MENTIONED.sub(lambda match: _FILLER * len(match[0]), text)
    end = 0
    for sentence in sentences(blanked):
        start = blanked.index(sentence, end)
        end = start + len(sentence)
        if sentence.strip(_FILLER):
            yield text[start:end], sentence


def _without(names: list[re.Pattern[str]], text: str) -> str:
    for name in names:
        text = name.sub(" ", text)
    return text


@lru_cache(maxsize=256)
def _name_pattern(name: str) -> re.Pattern[str]:
    """The name in any letter case, its parts joined or apart."""
    parts = r"[\s_-]?".join(map(re.escape, _CAMEL_CASE.split(name.strip())))
    return re.compile(rf"(?<![a-z0-9]){parts}(?![a-z0-9])", re.IGNORECASE)
