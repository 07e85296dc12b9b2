"""Cutting a turn into the sentences that its speaker meant, and finding the cues in each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from extractor.wording.languages import Language, Voice, is_english, languages_of
from extractor.wording.patterns import words_of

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
