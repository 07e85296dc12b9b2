"""Picking reusable guidance out of what was said, worded so that it could stand in an instruction file."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Role
from extractor.wording.cue_files import Language, is_english, languages_of, words_of
from extractor.wording.likeness import subject_of
from extractor.wording.own_words import own_words
from extractor.wording.sentences import (
    BLANK,
    BRIEF_CHARS,
    INSTRUCTION_FILE,
    SENTENCE_CHARS,
    Sentence,
    Splitter,
    masked,
    typed,
)
from extractor.wording.words import terms

# Turning an instruction, as it was said, into one that makes sense with the conversation gone.

_INFLECTED = re.compile(r"⟨(\w+)⟩")
_PUNCTUATION = ".!?,;:—–-。！？，、； "


def reworded(text: str, languages: list[Language]) -> str:
    """ "I told you not to push to main!" as "Do not push to main", or "" if it leans on what came before."""
    for language in languages:
        for pattern, replacement in language.file.rewordings.items():
            text = re.sub(pattern, replacement, text.strip(_PUNCTUATION[1:]).rstrip(_PUNCTUATION), flags=re.IGNORECASE)
        for verb in _INFLECTED.findall(text):
            if not (plain := _plain_form(verb.casefold(), language)):
                return ""
            text = text.replace(f"⟨{verb}⟩", plain)
    words = words_of(re.sub(f"{BLANK}+", " 0 ", masked(text)))
    leans = any("leans" in language.cues("scope", words) for language in languages)
    return "" if leans or not (subject_of(text) or len(terms(text)) > 1) else text


def _plain_form(verb: str, language: Language) -> str:
    """ "Checked" or "checking" as "check". A verb that the language's file does not list is not guessed at."""
    for plain in language.listed("verb"):
        stems = (plain, plain + plain[-1], plain.removesuffix("e"), plain.removesuffix("y") + "i")
        if verb == plain or any(verb in (f"{stem}ed", f"{stem}ing") for stem in stems):
            return plain
    return language.file.irregular.get(verb, "")


LONGEST = 200
DOCUMENT_CHARS = 8000
REMARK_CHARS = 400
"""In a longer turn, an instruction that is not put as standing is a condition of that one task."""

_FURTHER = r" (?=(?i:(?:and|but|so) (?:always|never|don|do not|make sure|remember)|remember th\w+\W*$))"
_CLAUSE_END = re.compile(rf"[,;:]\s+|[，；：、—–]\s*| -+>? |{_FURTHER}")
_PAUSE = re.compile(rf"[.!?] |[\n。！？]| -+>? |{_FURTHER}")
# Headings, tags or a role to play: a plan or a program's prompt, and not somebody talking.
_DOCUMENT = re.compile(r"(?m)^#{1,4} \S|^</?[a-z][\w-]{2,40}>$|\A\W{0,4}(?:You are (?:an?|the) |你是一|あなたは)")
_STATED = {"standing", "records", "insists", "generalises"}
_OPENERS = {"standing", "records", "insists", "instructs"}
_POINTERS = {"endorses", "bans"}
_SPLITTER = Splitter()


class Guidance(Struct, frozen=True):
    text: str
    said: str  # The words that it was taken from.
    is_standing: bool  # It was put as standing.


class _Clause(Struct):
    start: int
    cues: set[str]


def guidance_in(text: str, role: Role) -> str:
    """What to do next time, or "" if nothing in `text` would hold beyond this once."""
    if role == "user":
        found = sorted(instructions_in(text), key=lambda guidance: not guidance.is_standing)
        return found[0].text if found else ""
    sentences = _SPLITTER.split(text, "work") if role == "assistant" else []
    lessons = (one for family in ("lesson", "lapse") for one in sentences if family in one.cues)
    return next(filter(None, (_worded(one, one.text) for one in lessons)), "")


def instructions_in(text: str) -> Iterator[Guidance]:
    """What a human turn tells the agent that would apply again."""
    text = own_words(text)
    if len(text) > DOCUMENT_CHARS or not _may_instruct(text) or _DOCUMENT.search(text):
        return
    before: list[Sentence] = []
    seen = {""}
    for sentence in typed(text):
        for guidance in _stated_in(sentence, before, is_remark=len(text) <= REMARK_CHARS):
            if guidance.text not in seen:
                seen.add(guidance.text)
                yield guidance
        before = [sentence]


def as_sentence(text: str) -> str:
    text = clip(one_line(text), 2 * LONGEST)
    stop = "" if not text or text.endswith(tuple(".!?…”。！？")) else "。" if text[-1] >= "\u3000" else "."
    return text[:1].upper() + text[1:] + stop


def _may_instruct(text: str) -> bool:
    """One quick look at a turn, or at the ends of a long one, rules most of them out."""
    if ".md" in text and INSTRUCTION_FILE.search(text):
        return True
    ends = text if len(text) <= BRIEF_CHARS else f"{text[:REMARK_CHARS]}\n{text[-REMARK_CHARS:]}"
    words = words_of(_PAUSE.sub(",", ends))
    return any(each.cues("rule", words) for each in languages_of(words, is_english(text), widely=True))


def _stated_in(sentence: Sentence, before: list[Sentence], is_remark: bool) -> Iterator[Guidance]:
    if not sentence.words or not _may_instruct(sentence.text):
        return
    clauses = _clauses_of(sentence)
    everywhere = {cue for clause in clauses for cue in clause.cues}
    is_question = sentence.text.endswith(("?", "？")) and "requests" not in everywhere
    if "just_once" in everywhere:
        return
    if everywhere & _POINTERS and not is_question:
        yield from _referred_to(sentence, clauses, before)
        return
    for start, end, cues in _spans(clauses, _OPENERS | {"directs"} if "generalises" in everywhere else _OPENERS):
        if is_question and end is None:
            return
        may_recur = "generalises" in cues or (is_remark and bool(cues & _OPENERS))
        if cues & {"standing", "records"} or (may_recur and "once" not in cues):
            yield Guidance(_worded(sentence, sentence.text[start:end]), sentence.text, bool(cues & _STATED))


def _clauses_of(sentence: Sentence) -> list[_Clause]:
    meant = masked(sentence.text)[:SENTENCE_CHARS]

    def read(start: int, end: int | None) -> _Clause:
        part = replace(sentence, words=words_of(re.sub(f"{BLANK}+", " 0 ", meant[start:end])))
        return _Clause(start, part.families("rule") | part.families("scope") | part.families("quoting"))

    starts = [0, *(match.end() for match in _CLAUSE_END.finditer(meant))]
    clauses: list[_Clause] = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        clause = read(start, end)
        if "mention" in clause.cues:
            break
        if "contrasts" in clause.cues and clauses and "directs" in clauses[-1].cues:
            clause = read(clauses.pop().start, end)  # "Use tabs, never spaces" is one thought.
        if "commands" in clause.cues and clauses and {"condition", "generalises"} <= clauses[-1].cues:
            clause.cues.add("directs")  # After "whenever…", any word that may be a verb is taken for one.
        clauses.append(clause)
    return clauses


def _spans(clauses: list[_Clause], openers: set[str]) -> Iterator[tuple[int, int | None, set[str]]]:
    """Each instruction, from the condition before it up to an aside or a further instruction, with its cues."""
    at = 0
    while opening := [n for n in range(at, len(clauses)) if clauses[n].cues & openers]:
        first = opening[0]
        while first > at and _leads_on(clauses[first - 1]):
            first -= 1
        at = opening[0] + 1
        while at < len(clauses) and not _ends(clauses[at - 1], clauses[at]):
            at += 1
        cues = {cue for clause in clauses[first:at] for cue in clause.cues}
        yield clauses[first].start, clauses[at].start if at < len(clauses) else None, cues


def _leads_on(last: _Clause) -> bool:
    return "condition" in last.cues or {"introduces", "generalises"} <= last.cues


def _ends(last: _Clause, clause: _Clause) -> bool:
    is_further = "joins" in clause.cues and bool(clause.cues & _OPENERS)
    return not last.cues & {"condition", "introduces"} and (is_further or "aside" in clause.cues)


def _referred_to(sentence: Sentence, clauses: list[_Clause], before: list[Sentence]) -> Iterator[Guidance]:
    """What "always do that" or "never do that again" stands for: the words after a colon, or else just before."""
    pointer = next(clause for clause in clauses if clause.cues & _POINTERS)
    parts = sentence.text[pointer.start :].partition(": ")[2], sentence.text[: pointer.start]
    for referent in [*(replace(sentence, text=part) for part in parts), *before]:
        acts = [each.start for each in _clauses_of(referent) if each.cues & {"directs", "blames"}]
        act = referent.text[min(acts, default=0) :].rstrip(".!,;:—–- ")
        if "bans" in pointer.cues:
            act = f"{act}, never again" if "blames" in replace(referent, words=words_of(act)).families("scope") else ""
        if not act.endswith(("?", "？")) and (text := _worded(referent, act)):
            yield Guidance(text, f"{referent.text} {sentence.text}" if referent in before else sentence.text, True)
            return


def _worded(sentence: Sentence, text: str) -> str:
    text = reworded(text, sentence.languages) if len(text) <= 2 * LONGEST else ""
    return as_sentence(text) if len(text) < LONGEST else ""
