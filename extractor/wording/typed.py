"""The sentences of a human turn that are the human's own: nothing pasted, passed on, or only searched for."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from extractor.wording.languages import is_english, languages_of
from extractor.wording.patterns import words_of
from extractor.wording.sentences import SENTENCE_CHARS, Sentence, blanked, cut

MOST_SENTENCES = 40
BRIEF_CHARS = 1200
"""A longer turn is a brief or a document. Only its opening, its end and its talk of AGENTS.md are about the agent."""

_PASTED = r"""(?msx)
      ^[ \t]*(?:```|~~~) .*? (?:^[ \t]*(?:```|~~~)|\Z) | \"{3} .*? (?:\"{3}|\Z)
    | ^[ \t]{0,8}> [^\n]*
    | ^(?:[-=*]{3,12}|[\[<])[ ]?(?i:begin|start)\b .*? (?:^[-=\[<* ]{1,12}(?i:end)\b[^\n]*|\Z)
    | \b(?!You|We|That|It|Already|Just|Never)[A-Z][a-z]{1,20}[ ](?:said|says|wrote)[ ] [^.,!?\n"“`]*  # Hearsay.
    | ^[ \t]{0,8}[a-z]{6,10}[ ]{1,12}(?:low|medium|high)[ ]{1,12}\d [^\n]* (?>(?:\n[ ]{8}[^\n]*)*)  # Our own table.
    | ^[!-9;-~]{1,300}\.(?:jsonl?|md|txt|log):(?:\d{1,9}:|(?=\S)) [^\n]*  # What grep found.
    | ^[ \t]{0,8}(?:\[?[\d:/ -]{4,20}(?i:[ap]m)?\]?[ ]?)? \**(?i:user|human|assistant|agent|ai|bot|me)\**: [^\n]*
    | ^[ \t]{0,8}\[[\d:/ TZ-]{4,24}(?i:[ap]m)?\] [^\n]*
    | ^[ \t]{0,8}(?:\d[\d:/.,TZ+ -]{7,32})?\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b [^\n]*  # A program's log.
    | `[^`\n]{1,400}` | "[^"]{1,600}" | “[^“”]{1,600}”
    | (?<![^\s(]) (?:https?://|[~.]{0,2}/|@) [!-~]*[a-zA-Z0-9/]
    | (?<![\w./-]) (?a:[\w-]{1,60}(?:[/_][\w-]{1,60}+|\.[a-z]{2,4}\b){1,12})
"""
# Whichever of these the human names, and however, it reads as AGENTS.md.
INSTRUCTION_FILE = re.compile(
    r"(?i)(?<![!-~])[`@]?(?:[\w.~-]{0,40}/){0,8}(?:(?:claude|agents?|gemini|memory)\.md|\.cursorrules)`?"
    r"|(?:claude|agents)\.md"
)
_CENSORED = re.compile(r"(?i)\b(f)(?:\*ck|\*\*k|\*\*\*)|sh\*t|\bs\*\*[*t]")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s_-]+")


def typed(text: str, names: Iterable[str] = ()) -> Iterator[Sentence]:
    """With no cues yet. `names` are the agent's own, which mean nothing however rude they are."""
    pieces = list(cut(text, masked(text)))
    if len(pieces) > MOST_SENTENCES or sum(len(meant) for _, _, meant in pieces) > BRIEF_CHARS:
        pieces[3:-2] = [piece for piece in pieces[3:-2] if "agentsmd" in piece[2]][:MOST_SENTENCES]
        pieces = [piece for piece in pieces if not text.endswith(("- ", "* "), 0, piece[0])]
    english = is_english(text)
    for at, said, meant in pieces:
        meant = _CENSORED.sub(lambda oath: "fuck" if oath[1] else "shit", meant[:SENTENCE_CHARS])
        words = words_of(without(names, meant))
        sentence = Sentence(at, said, words, languages_of(words, english, widely=True), set())
        mention = sentence.places("quoting").get("mention")
        if mention is None:
            yield sentence
            continue
        # From here on the words are someone else's, or are being searched for.
        spoken = [number for number, word in enumerate(words) if word != ","]
        yield replace(sentence, words=words[: spoken[mention]] if mention < len(spoken) else words)
        if _hands_over(meant):
            return


def masked(text: str) -> str:
    """`text` at the same length, without quotations, code, paths and lines of another conversation."""
    named = INSTRUCTION_FILE.sub(lambda file: "agentsmd".ljust(len(file[0]))[: len(file[0])], text)
    return blanked(blanked(named, re.compile(_PASTED)))


def without(names: Iterable[str], text: str) -> str:
    for name in names:
        text = _name_pattern(name).sub(" ", text) if name.strip(" _-") else text
    return text


def _hands_over(sentence: str) -> bool:
    """Whether a colon, or "… follows", leads into text with no quotation marks to say where it ends."""
    _, colon, rest = sentence.replace("：", ":").partition(":")
    if not colon:
        return sentence.rstrip(". ").endswith((" follows", " below"))
    return not rest.lstrip().startswith("0")


@cache
def _name_pattern(name: str) -> re.Pattern[str]:
    """The name in any letter case, its parts joined or apart."""
    parts = r"[\s_-]?".join(map(re.escape, _CAMEL_CASE.split(name.strip())))
    return re.compile(rf"(?<![a-z0-9]){parts}(?![a-z0-9])", re.IGNORECASE)
