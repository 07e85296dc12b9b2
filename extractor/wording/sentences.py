"""Cuts a turn into the sentences that its speaker meant, and finds the cues in each.

Words that are only mentioned, as in a quotation or in code, show no cue. They are blanked out first, at the same
length, so that a sentence keeps its place in its turn.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from extractor.wording.cue_files import Language, Voice, is_english, languages_of
from extractor.wording.patterns import words_of

OWN_PHRASE = "own_phrase"
"""The cue of a sentence that holds one of the user's own trigger phrases."""

BRIEF_CHARS = 1200
"""A longer turn is a brief or a document. Only its opening, its end and its talk of AGENTS.md are about the agent."""

SENTENCE_CHARS = 500
MOST_SENTENCES = 24
MOST_TYPED_SENTENCES = 40
MOST_HINTS = 12

# In "fix the failing test" nothing is reported, and in "sorry to hear that" nothing is regretted.
_OVERRULES = {
    "requests": {"broken", "regressed"},
    "forbids": {"regressed"},
    "courtesy": {"apologises"},
    "absolves": {"wrong", "omitted", "reminds", "restates", "blames", "broken", "denies", "addresses", "admits"},
}

BLANK = "\x00"
# Code, quotations in any marks, quoted lines, tables and addresses.
_MENTIONED = re.compile(
    r"\"\"\"[^\"]*+(?>(?:\"{1,2}[^\"]++)*)\"*"
    r"|```[^`]*(?>(?:`{1,2}[^`]+)*)(?:```|`*\Z)|`[^`\n]+`|\"[^\"\n]+\"|“[^“”\n]+”|„[^„“\n]+“|«[^«»\n]+»|「[^「」\n]+」"
    r"|['‘](?<!\w['‘])\w(?>(?:[^'‘’\n]|\b['’]\b){1,80})['’]|>(?<![^\n]>)[^\n]*|\|(?<![^\n]\|)[^\n]*|://\S*[^\s.,?!)]"
)
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?>(?:_++[A-Za-z0-9]++)+)")
# A full stop ends no sentence inside a word, in "e.g." or "vs.", or after a list's number.
_SENTENCE = re.compile(
    r"[^\s#*>•-](?>(?:[^.!?。！？\n]++|[.!?](?![\s*]|\Z)|(?<=e\.g|i\.e|\svs)\.|(?<=\b\d)\.(?<!\s\d\.))*)[.!?。！？]*"
)

# What a human pastes, passes on or names, rather than says.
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


class Sentence(Struct, frozen=True):
    """One sentence of a turn, with its cues."""

    at: int  # Where it starts in its turn.
    text: str
    words: list[str]  # Those that are meant: no quotations or code, and none at all beside a silenced phrase.
    languages: list[Language]
    cues: set[str]

    def families(self, voice: Voice) -> set[str]:
        """Return the cues that it shows in another table of the cue files."""
        return set(self.places(voice))

    def places(self, voice: Voice) -> dict[str, int]:
        """Return those cues, each with how many words come before it."""
        return {family: at for language in self.languages for family, at in language.cues(voice, self.words).items()}


class Splitter:
    """Cuts turns into sentences with cues. The user's `phrases` are cues too, and `silenced` ones hide all others."""

    def __init__(self, phrases: Sequence[str] = (), silenced: Sequence[str] = ()) -> None:
        self.hints = [re.compile(re.escape(phrase.strip()), re.IGNORECASE) for phrase in phrases if phrase.strip()]
        self._own_phrases = [_spaced(words) for words in map(words_of, phrases) if words]
        self._silenced = [_spaced(words) for words in map(words_of, silenced) if words]
        # A turn is read again as the one before the next, and again once it is redacted.
        self.split = lru_cache(maxsize=64)(self._split)
        self._cached_analysis = lru_cache(maxsize=1024)(self._analyse)

    def _split(self, text: str, voice: Voice, most: int = MOST_SENTENCES) -> list[Sentence]:
        """Return the first sentences of `text`."""
        english = is_english(text)
        pieces = islice(cut(text), most)
        return [Sentence(at, said, *self._cached_analysis(meant, voice, english)) for at, said, meant in pieces]

    def hinted(self, text: str, voice: Voice, start: int, hints: Iterable[re.Pattern[str]]) -> list[Sentence]:
        """Return the sentences from `start` on that hold a hint or a user's phrase. A long text is not read whole."""
        places = []
        for hint in (*hints, *self.hints):
            places += [hit.start() for hit in islice(hint.finditer(text, start), MOST_HINTS)]

        found: list[Sentence] = []
        for place in sorted(places)[:MOST_HINTS]:
            is_in_code_block = text.count("```", 0, place) % 2 == 1
            if place < start or is_in_code_block:
                continue
            earliest = max(0, place - SENTENCE_CHARS)
            line_start = max(earliest, text.rfind("\n", earliest, place) + 1)
            line = text[line_start : place + SENTENCE_CHARS].partition("\n")[0]
            for at, said, meant in cut(line):
                start = line_start + at + len(said)
                if start > place:
                    analysis = self._cached_analysis(meant, voice, is_english(text))
                    found.append(Sentence(line_start + at, said, *analysis))
                    break
        return found

    def _analyse(self, meant: str, voice: Voice, english: bool) -> tuple[list[str], list[Language], set[str]]:
        """Return a sentence's words, the languages that they may be in, and their cues."""
        meant = meant[:SENTENCE_CHARS]
        if "_" in meant:
            meant = _IDENTIFIER.sub(" 0 ", meant)
        words = words_of(meant)
        cues = set()
        if self._own_phrases or self._silenced:
            line = _spaced(words)
            if any(phrase in line for phrase in self._silenced):
                words = []
            elif any(phrase in line for phrase in self._own_phrases):
                cues.add(OWN_PHRASE)

        languages = languages_of(words, english)
        for language in languages:
            cues.update(language.cues(voice, words))
        for cue in _OVERRULES.keys() & cues:
            cues -= _OVERRULES[cue]
        return words, languages, cues


def cut(text: str, masked_text: str = "") -> Iterator[tuple[int, str, str]]:
    """Yield each sentence's place, its text, and what is meant of it.

    In that, a 0 stands for whatever is only mentioned, or is blank in `masked_text`.
    """
    for match in _SENTENCE.finditer(_blanked(masked_text or text, _MENTIONED)):
        meant = match[0]
        if BLANK in meant:
            if not meant.strip(BLANK + " "):
                continue
            meant = " 0 ".join(filter(None, f" {meant} ".split(BLANK)))
        yield match.start(), text[match.start() : match.end()], meant


def masked(text: str) -> str:
    """Return `text` at the same length, with quotations, code, paths and lines of another conversation blanked out."""
    named = INSTRUCTION_FILE.sub(lambda file: "agentsmd".ljust(len(file[0]))[: len(file[0])], text)
    return _blanked(_blanked(named, re.compile(_PASTED)), _MENTIONED)


def typed(text: str, names: Iterable[str] = ()) -> Iterator[Sentence]:
    """Yield the sentences of a human turn that are the human's own, with no cues yet.

    `names` are the agent's own, which mean nothing however rude they are.
    """
    english = is_english(text)
    for at, said, meant in _pieces_for_the_agent(text):
        meant = _CENSORED.sub(lambda oath: "fuck" if oath[1] else "shit", meant[:SENTENCE_CHARS])
        words = words_of(without(names, meant))
        sentence = Sentence(at, said, words, languages_of(words, english, widely=True), set())
        words_before_mention = sentence.places("quoting").get("mention")
        if words_before_mention is None:
            yield sentence
            continue
        # From here on the words are someone else's, or are being searched for.
        yield replace(sentence, words=_first_words(words, words_before_mention))
        if _hands_over(meant):
            return


def without(names: Iterable[str], text: str) -> str:
    """Return `text` with a space in place of each of these names."""
    for name in names:
        if name.strip(" _-"):
            text = _name_pattern(name).sub(" ", text)
    return text


def _pieces_for_the_agent(text: str) -> list[tuple[int, str, str]]:
    """Cut a human turn. Of a long brief, keep the opening, the end and any talk of AGENTS.md, but no list item."""
    pieces = list(cut(text, masked(text)))
    if len(pieces) <= MOST_TYPED_SENTENCES and sum(len(meant) for _, _, meant in pieces) <= BRIEF_CHARS:
        return pieces
    on_instructions = [(at, said, meant) for at, said, meant in pieces[3:-2] if "agentsmd" in meant]
    pieces[3:-2] = on_instructions[:MOST_TYPED_SENTENCES]
    return [(at, said, meant) for at, said, meant in pieces if not text.endswith(("- ", "* "), 0, at)]


def _first_words(words: list[str], count: int) -> list[str]:
    """Return the first `count` words, with the pauses among and after them."""
    positions = [position for position, word in enumerate(words) if word != ","]
    return words[: positions[count]] if count < len(positions) else words


def _hands_over(sentence: str) -> bool:
    """Return whether a colon, or "… follows", leads into text with no quotation marks to say where it ends."""
    _, colon, rest = sentence.replace("：", ":").partition(":")
    if not colon:
        return sentence.rstrip(". ").endswith((" follows", " below"))
    return not rest.lstrip().startswith("0")


@cache
def _name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern for the name in any letter case, its parts joined or apart."""
    parts = r"[\s_-]?".join(map(re.escape, _CAMEL_CASE.split(name.strip())))
    return re.compile(rf"(?<![a-z0-9]){parts}(?![a-z0-9])", re.IGNORECASE)


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub(lambda match: BLANK * len(match[0]), text)


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "
