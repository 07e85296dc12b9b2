"""Cutting a turn into the sentences that its speaker meant, and finding the cues in each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from extractor.wording.cue_files import Language, Voice, is_english, languages_of, words_of

OWN_PHRASE = "own_phrase"
SENTENCE_CHARS = 500
MOST_SENTENCES = 24
MOST_HINTS = 12

# In "fix the failing test" nothing is reported, and in "sorry to hear that" nothing is regretted.
_OVERRULES = {
    "requests": {"broken", "regressed"},
    "forbids": {"regressed"},
    "courtesy": {"apologises"},
    "absolves": {"wrong", "omitted", "reminds", "restates", "blames", "broken", "denies", "addresses", "admits"},
}

BLANK = "\x00"
_MENTIONED = re.compile(
    r"\"\"\"[^\"]*+(?>(?:\"{1,2}[^\"]++)*)\"*"
    r"|```[^`]*(?>(?:`{1,2}[^`]+)*)(?:```|`*\Z)|`[^`\n]+`|\"[^\"\n]+\"|“[^“”\n]+”|„[^„“\n]+“|«[^«»\n]+»|「[^「」\n]+」"
    r"|['‘](?<!\w['‘])\w(?>(?:[^'‘’\n]|\b['’]\b){1,80})['’]|>(?<![^\n]>)[^\n]*|\|(?<![^\n]\|)[^\n]*|://\S*[^\s.,?!)]"
)
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?>(?:_++[A-Za-z0-9]++)+)")
_SENTENCE = re.compile(
    r"[^\s#*>•-](?>(?:[^.!?。！？\n]++|[.!?](?![\s*]|\Z)|(?<=e\.g|i\.e|\svs)\.|(?<=\b\d)\.(?<!\s\d\.))*)[.!?。！？]*"
)


class Sentence(Struct, frozen=True):
    at: int  # Where it starts in its turn.
    text: str
    words: list[str]  # Those that are meant: no quotations or code, and none at all beside a silenced phrase.
    languages: list[Language]
    cues: set[str]

    def families(self, voice: Voice) -> set[str]:
        return set(self.places(voice))

    def places(self, voice: Voice) -> dict[str, int]:
        """Its families, each with how many words come before it."""
        return {family: at for language in self.languages for family, at in language.cues(voice, self.words).items()}


class Splitter:
    def __init__(self, phrases: Sequence[str] = (), silenced: Sequence[str] = ()) -> None:
        self.hints = [re.compile(re.escape(phrase.strip()), re.IGNORECASE) for phrase in phrases if phrase.strip()]
        self._own = [_spaced(words) for words in map(words_of, phrases) if words]
        self._silenced = [_spaced(words) for words in map(words_of, silenced) if words]
        # A turn is read again as the one before the next, and again once it is redacted.
        self.split = lru_cache(maxsize=64)(self._split)
        self._understood = lru_cache(maxsize=1024)(self._understand)

    def _split(self, text: str, voice: Voice, most: int = MOST_SENTENCES) -> list[Sentence]:
        """The first sentences of `text`."""
        english, pieces = is_english(text), islice(cut(text), most)
        return [Sentence(at, said, *self._understood(meant, voice, english)) for at, said, meant in pieces]

    def hinted(self, text: str, voice: Voice, after: int, hints: Iterable[re.Pattern[str]]) -> list[Sentence]:
        """The sentences from `after` on that hold a hint or a user's phrase: a long text is too slow to read whole."""
        every = [*hints, *self.hints]
        places = sorted([hit.start() for hint in every for hit in islice(hint.finditer(text, after), MOST_HINTS)])
        found: list[Sentence] = []
        for place in places[:MOST_HINTS]:
            if place >= after and text.count("```", 0, place) % 2 == 0:
                reach = max(0, place - SENTENCE_CHARS)
                start = max(reach, text.rfind("\n", reach, place) + 1)
                for at, said, meant in cut(text[start : place + SENTENCE_CHARS].partition("\n")[0]):
                    if (after := start + at + len(said)) > place:
                        found.append(Sentence(start + at, said, *self._understood(meant, voice, is_english(text))))
                        break
        return found

    def _understand(self, meant: str, voice: Voice, english: bool) -> tuple[list[str], list[Language], set[str]]:
        meant = meant[:SENTENCE_CHARS]
        words = words_of(_IDENTIFIER.sub(" 0 ", meant) if "_" in meant else meant)
        cues = set()
        if self._own or self._silenced:
            line = _spaced(words)
            if any(phrase in line for phrase in self._silenced):
                words = []
            elif any(phrase in line for phrase in self._own):
                cues.add(OWN_PHRASE)
        languages = languages_of(words, english)
        for language in languages:
            cues.update(language.cues(voice, words))
        for cue in _OVERRULES.keys() & cues:
            cues -= _OVERRULES[cue]
        return words, languages, cues


def blanked(text: str, pattern: re.Pattern[str] = _MENTIONED) -> str:
    """`text` at the same length, without its quotations and code, or whatever else `pattern` finds."""
    return pattern.sub(lambda match: BLANK * len(match[0]), text)


def cut(text: str, masked: str = "") -> Iterator[tuple[int, str, str]]:
    """Each sentence's place, its text, and its text with a 0 for whatever is only mentioned or blank in `masked`."""
    for match in _SENTENCE.finditer(blanked(masked or text)):
        meant = match[0]
        if BLANK in meant:
            if not meant.strip(BLANK + " "):
                continue
            meant = " 0 ".join(filter(None, f" {meant} ".split(BLANK)))
        yield match.start(), text[match.start() : match.end()], meant


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "


# The sentences of a human turn that are the human's own: nothing pasted, passed on, or only searched for.

MOST_TYPED_SENTENCES = 40
BRIEF_CHARS = 1200
"""A longer turn is a brief or a document. Only its opening, its end and its talk of AGENTS.md are about the agent."""

_PASTED = r"""(?msx)
      ^[ \t]*(?:```|~~~) .*? (?:^[ \t]*(?:```|~~~)|\Z) | \"{3} .*? (?:\"{3}|\Z)
    | ^[ \t]{0,8}> [^\n]*
    | ^(?:[-=*]{3,12}|[\[<])[ ]?(?i:begin|start)\b .*? (?:^[-=\[<* ]{1,12}(?i:end)\b[^\n]*|\Z)
    | \b(?!You|We|That|It|Already|Just|Never)[A-Z][a-z]{1,20}[ ](?:said|says|wrote)[ ] [^.,!?\n"“`]*  # Hearsay.
    | ^[ \t]{0,8}(?:low|medium|high)[ ]{2,12}\d [^\n]* (?>(?:\n[ ]{8}[^\n]*)*)  # Our own table.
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
    if len(pieces) > MOST_TYPED_SENTENCES or sum(len(meant) for _, _, meant in pieces) > BRIEF_CHARS:
        pieces[3:-2] = [piece for piece in pieces[3:-2] if "agentsmd" in piece[2]][:MOST_TYPED_SENTENCES]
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
