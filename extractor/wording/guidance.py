"""Picks reusable guidance out of what was said, and words it so that it could stand in an instruction file.

The cue files say which clauses instruct (their tables `rule` and `scope`), and how each language is reworded.
"""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Role
from extractor.wording.cue_files import Language, is_english, languages_of
from extractor.wording.likeness import subject_of
from extractor.wording.own_words import own_words
from extractor.wording.patterns import words_of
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

LONGEST = 200
DOCUMENT_CHARS = 8000
REMARK_CHARS = 400
"""In a longer turn, an instruction that is not put as standing is a condition of that one task."""

_BEFORE_FURTHER_ORDER = r" (?=(?i:(?:and|but|so) (?:always|never|don|do not|make sure|remember)|remember th\w+\W*$))"
_CLAUSE_END = re.compile(rf"[,;:]\s+|[，；：、—–]\s*| -+>? |{_BEFORE_FURTHER_ORDER}")
_PAUSE = re.compile(rf"[.!?] |[\n。！？]| -+>? |{_BEFORE_FURTHER_ORDER}")
# Headings, tags or a role to play: a plan or a program's prompt, and not somebody talking.
_DOCUMENT = re.compile(r"(?m)^#{1,4} \S|^</?[a-z][\w-]{2,40}>$|\A\W{0,4}(?:You are (?:an?|the) |你是一|あなたは)")
# A rewording puts these brackets around a verb that is to be brought into its plain form.
_INFLECTED = re.compile(r"⟨(\w+)⟩")
_PUNCTUATION = ".!?,;:—–-。！？，、； "
_QUESTION_MARKS = ("?", "？")

# Cues: those that put an instruction as standing, those that open one, and those that point at one ("never do that").
_STANDING = {"standing", "records", "insists", "generalises"}
_OPENERS = {"standing", "records", "insists", "instructs"}
_POINTERS = {"endorses", "bans"}

_SPLITTER = Splitter()


class Guidance(Struct, frozen=True):
    """One instruction that would apply again."""

    text: str
    said: str  # The words that it was taken from.
    is_standing: bool  # It was put as lasting, as in "always" or "from now on".


class _Clause(Struct):
    start: int  # In its sentence.
    cues: set[str]


class _Instruction(Struct):
    """The clauses of a sentence that form one instruction."""

    start: int
    end: int | None  # None if it runs to the end of the sentence.
    cues: set[str]


def guidance_in(text: str, role: Role) -> str:
    """Return what `text` says to do next time, or "" if nothing in it would hold beyond this once."""
    if role == "user":
        found = sorted(instructions_in(text), key=lambda guidance: not guidance.is_standing)
        return found[0].text if found else ""
    if role != "assistant":
        return ""
    sentences = _SPLITTER.split(text, "work")
    for cue in ("lesson", "lapse"):
        for sentence in sentences:
            lesson = _worded(sentence.text, sentence.languages) if cue in sentence.cues else ""
            if lesson:
                return lesson
    return ""


def instructions_in(text: str) -> Iterator[Guidance]:
    """Yield what a human turn tells the agent that would apply again."""
    text = own_words(text)
    if len(text) > DOCUMENT_CHARS or not _may_instruct(text) or _DOCUMENT.search(text):
        return
    previous = None
    seen = set()
    for sentence in typed(text):
        for guidance in _guidance_in_sentence(sentence, previous, is_remark=len(text) <= REMARK_CHARS):
            if guidance.text and guidance.text not in seen:
                seen.add(guidance.text)
                yield guidance
        previous = sentence


def as_sentence(text: str) -> str:
    """Return `text` on one line, with a capital at its start and a full stop at its end."""
    text = clip(one_line(text), 2 * LONGEST)
    if text and not text.endswith(tuple(".!?…”。！？")):
        text += "。" if text[-1] >= "\u3000" else "."
    return text[:1].upper() + text[1:]


# Finding the instructions.


def _may_instruct(text: str) -> bool:
    """Rule out most turns with one quick look at them, or at the ends of a long one."""
    if ".md" in text and INSTRUCTION_FILE.search(text):
        return True
    ends = text if len(text) <= BRIEF_CHARS else f"{text[:REMARK_CHARS]}\n{text[-REMARK_CHARS:]}"
    words = words_of(_PAUSE.sub(",", ends))
    return any(language.cues("rule", words) for language in languages_of(words, is_english(text), widely=True))


def _guidance_in_sentence(sentence: Sentence, previous: Sentence | None, is_remark: bool) -> Iterator[Guidance]:
    """Yield the guidance in one sentence. `is_remark` says that its turn is short."""
    if not sentence.words or not _may_instruct(sentence.text):
        return
    clauses = _clauses_of(sentence)
    cues = {cue for clause in clauses for cue in clause.cues}
    if "just_once" in cues:
        return
    is_question = sentence.text.endswith(_QUESTION_MARKS) and "requests" not in cues
    if cues & _POINTERS and not is_question:
        yield from _pointed_at(sentence, clauses, previous)
        return

    openers = _OPENERS | {"directs"} if "generalises" in cues else _OPENERS
    for instruction in _instructions(clauses, openers):
        if is_question and instruction.end is None:
            return
        if _would_apply_again(instruction.cues, is_remark):
            text = _worded(sentence.text[instruction.start : instruction.end], sentence.languages)
            yield Guidance(text, sentence.text, is_standing=bool(instruction.cues & _STANDING))


def _would_apply_again(cues: set[str], is_remark: bool) -> bool:
    if cues & {"standing", "records"}:
        return True
    if "once" in cues:
        return False
    return "generalises" in cues or (is_remark and bool(cues & _OPENERS))


def _clauses_of(sentence: Sentence) -> list[_Clause]:
    """Cut a sentence into clauses with their cues, up to where it passes on someone else's words."""
    meant = masked(sentence.text)[:SENTENCE_CHARS]

    def read(start: int, end: int | None) -> _Clause:
        part = replace(sentence, words=_words_of_masked(meant[start:end]))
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


def _instructions(clauses: list[_Clause], openers: set[str]) -> Iterator[_Instruction]:
    """Yield each instruction, from the condition before it up to an aside or a further instruction."""
    done = 0
    for opening, clause in enumerate(clauses):
        if opening < done or not clause.cues & openers:
            continue
        first = opening
        while first > done and _leads_on(clauses[first - 1]):
            first -= 1
        done = opening + 1
        while done < len(clauses) and not _ends_between(clauses[done - 1], clauses[done]):
            done += 1
        cues = {cue for part in clauses[first:done] for cue in part.cues}
        yield _Instruction(clauses[first].start, clauses[done].start if done < len(clauses) else None, cues)


def _leads_on(clause: _Clause) -> bool:
    """Return whether a clause belongs to the instruction after it, as "before a deploy," does."""
    return "condition" in clause.cues or {"introduces", "generalises"} <= clause.cues


def _ends_between(last: _Clause, following: _Clause) -> bool:
    if last.cues & {"condition", "introduces"}:
        return False
    is_further_order = "joins" in following.cues and bool(following.cues & _OPENERS)
    return is_further_order or "aside" in following.cues


def _pointed_at(sentence: Sentence, clauses: list[_Clause], previous: Sentence | None) -> Iterator[Guidance]:
    """Yield what "always do that" or "never do that again" stands for: the words after a colon, or else just before."""
    pointer = next(clause for clause in clauses if clause.cues & _POINTERS)
    after_colon = sentence.text[pointer.start :].partition(": ")[2]
    referents = [replace(sentence, text=after_colon), replace(sentence, text=sentence.text[: pointer.start])]
    if previous:
        referents.append(previous)
    for referent in referents:
        act = _act_in(referent, is_banned="bans" in pointer.cues)
        text = "" if act.endswith(_QUESTION_MARKS) else _worded(act, referent.languages)
        if text:
            said = f"{referent.text} {sentence.text}" if referent is previous else sentence.text
            yield Guidance(text, said, is_standing=True)
            return


def _act_in(referent: Sentence, is_banned: bool) -> str:
    """Return the part of a sentence that names an act. Only what the agent is blamed for can be banned."""
    starts = [clause.start for clause in _clauses_of(referent) if clause.cues & {"directs", "blames"}]
    act = referent.text[min(starts, default=0) :].rstrip(".!,;:—–- ")
    if not is_banned:
        return act
    if "blames" in replace(referent, words=words_of(act)).families("scope"):
        return f"{act}, never again"
    return ""


# Wording an instruction so that it makes sense with the conversation gone.


def _worded(said: str, languages: list[Language]) -> str:
    """Turn "I told you not to push to main!" into "Do not push to main.", or into "" if it cannot stand alone."""
    if len(said) > 2 * LONGEST:
        return ""
    text = said
    for language in languages:
        text = _reworded(text, language)
    words = _words_of_masked(masked(text))
    leans_on_context = any("leans" in language.cues("scope", words) for language in languages)
    names_something = subject_of(text) or len(terms(text)) > 1
    if leans_on_context or not names_something or len(text) >= LONGEST:
        return ""
    return as_sentence(text)


def _reworded(text: str, language: Language) -> str:
    """Apply a language's rewordings. Return "" if one needs the plain form of a verb that is not known."""
    for pattern, replacement in language.file.rewordings.items():
        text = text.lstrip(_PUNCTUATION.removeprefix(".")).rstrip(_PUNCTUATION)  # A name such as .env may open it.
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    for verb in _INFLECTED.findall(text):
        plain = _plain_form(verb.casefold(), language)
        if not plain:
            return ""
        text = text.replace(f"⟨{verb}⟩", plain)
    return text


def _plain_form(verb: str, language: Language) -> str:
    """Return "check" for "checked" or "checking". A verb that the language's file does not list is not guessed at."""
    for plain in language.listed("verb"):
        stems = (plain, plain + plain[-1], plain.removesuffix("e"), plain.removesuffix("y") + "i")
        if verb == plain or any(verb in (f"{stem}ed", f"{stem}ing") for stem in stems):
            return plain
    return language.file.irregular.get(verb, "")


def _words_of_masked(text: str) -> list[str]:
    return words_of(re.sub(f"{BLANK}+", " 0 ", text))
