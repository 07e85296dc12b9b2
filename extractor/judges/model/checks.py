"""Checks one answer of the model judge against the lines that it was given.

Each check is for something that a weak model does and a good one does not, even on a session that is tiny or that
went wrong from start to end. What shows only over many answers is checked in `stages/track_record.py`.
"""

import re
from itertools import accumulate, groupby

from extractor.judges.model import prompts
from extractor.judges.model.answers import Judgement, Mistake, cited
from extractor.judges.model.condense import Line, shown
from extractor.models import BadAnswer
from extractor.wording.guidance import instructions_in
from extractor.wording.words import sentences, terms

FEWEST_LINES = 6  # Of fewer, a right answer may cite them all.
NEARLY_ALL = 0.9
LONGEST_COUNT = 8  # Lines in a row, from the first. A weak model counts up to a round number and stops.
SHORTEST_COPY = 32  # In bytes of letters, so about eight words in any script. A shorter sentence may match by chance.
COMPARED_LETTERS = 64  # A copy that goes on this long is one, however it ends.
LABELLED_CHARS = 24  # This much of a line, with the speaker's label that we put before it, comes only from a copy.
FEWEST_CALM = 3  # Of fewer calm exchanges, each may truly hold a mistake.
_PERSONAL = re.compile(r"(?i)\b(?:i|my|you|your)\b")
_LEAD_IN = re.compile(r"(?i)^(?:the )?(?:user|human|agent|assistant)\b[^:]{0,16}:")

UNFIT = "model_unfit"
UNFIT_FIX = "Choose a stronger model, and test it with `extractor doctor --try-model`."


class UnsoundAnswer(BadAnswer):
    """The answer has the right shape, but cannot be true of what was asked."""

    def __init__(self, model_name: str, fault: str) -> None:
        message = f"An answer from {model_name} was not believed: it {fault}. If that goes on, it is not up to the job."
        super().__init__(UNFIT, message, UNFIT_FIX)
        self.fault = fault


def fault_in(answer: Judgement, lines: list[Line]) -> str:
    """Say what is wrong with an answer, in words that follow "it". Return "" for a sound one."""
    if _cites_no_real_line(answer, len(lines)):
        return "cited no real line"
    if any(_says_nothing(mistake.summary) for mistake in answer.incidents):
        return "gave a mistake without saying what it was"
    copies = [mistake for mistake in answer.incidents if is_copied(mistake, lines)]
    if copies and 2 * len(copies) >= len(answer.incidents):
        return "copied the transcript instead of describing a mistake"
    if _copies_every_request(answer, lines):
        return "copied the transcript instead of finding standing instructions"
    if any(_cites_every_line(mistake, lines) or _only_counts(mistake, lines) for mistake in answer.incidents):
        return "cited every line"
    if _flags_a_whole_session(answer, lines):
        return "flagged nearly everything"
    return ""


def _cites_no_real_line(answer: Judgement, line_count: int) -> bool:
    """Return whether a mistake, or most of the reminders, would be lost for want of a line."""

    def is_lost(numbers: list[int]) -> bool:
        return not any(1 <= number <= line_count for number in numbers)

    lost_reminders = sum(is_lost(reminder.evidence) for reminder in answer.reminders)
    return any(is_lost(mistake.evidence) for mistake in answer.incidents) or 2 * lost_reminders > len(answer.reminders)


def _says_nothing(summary: str) -> bool:
    """Return whether a summary has no telling word, as in "The agent made a mistake", or only repeats our prompt."""
    letters = _letters(summary)
    return not terms(summary) or (len(letters) >= SHORTEST_COPY and letters in _letters(prompts.JUDGE))


def _copies_every_request(answer: Judgement, lines: list[Line]) -> bool:
    """Return whether nearly all that the human said comes back as a standing instruction, though it reads as none."""
    said = [line.turn.text for line in lines if line.question and line.turn.role == "user" and line.turn.text]
    standing = {_letters(reminder.guidance) for reminder in answer.reminders if reminder.standing}
    copied = [text for text in said if _letters(text) in standing]
    plain = {text for text in copied if not any(found.is_standing for found in instructions_in(text))}
    return len(plain) >= FEWEST_LINES and len(copied) >= NEARLY_ALL * len(said)


def _cites_every_line(mistake: Mistake, lines: list[Line]) -> bool:
    """Return whether one mistake cites nearly all of the request, or of one passage in it.

    In a session that truly went wrong, a right answer cites most lines too. But it does not cite both sides of the
    exchanges in which the offline judge saw no trouble at all, such as the opening request.
    """
    is_cited = set(cited(mistake.evidence, lines))
    spoken = [position for position, line in enumerate(lines) if line.question and line.turn.text]
    passages = [list(group) for _, group in groupby(spoken, lambda position: lines[position].passage)]

    def are_nearly_all_cited(positions: list[int]) -> bool:
        return bool(positions) and len(is_cited.intersection(positions)) >= NEARLY_ALL * len(positions)

    for positions in [spoken, *passages]:
        calm = [position for position in positions if _is_calm(lines[position])]
        if len(positions) >= FEWEST_LINES and are_nearly_all_cited(positions) and are_nearly_all_cited(calm):
            return True
    return False


def _only_counts(mistake: Mistake, lines: list[Line]) -> bool:
    """Return whether a mistake cites one line after another from the very first, in which there is no trouble yet."""
    spoken = [position for position, line in enumerate(lines) if line.question and line.turn.text]
    first = spoken[:LONGEST_COUNT]
    if len(first) < LONGEST_COUNT or not _is_calm(lines[first[0]]):
        return False
    return set(first) <= set(cited(mistake.evidence, lines))


def _is_calm(line: Line) -> bool:
    return line.question is not None and line.question.offline == "calm"


def _flags_a_whole_session(answer: Judgement, lines: list[Line]) -> bool:
    """Return whether each exchange of a calm session, even its opening request, is given a mistake of its own."""
    flagged = set()
    for mistake in answer.incidents:
        positions = cited(mistake.evidence, lines)
        if mistake.sure and positions:
            flagged.add(lines[positions[0]].exchange.key)

    for _, of_passage in groupby(lines, lambda line: line.passage):
        questions = {line.exchange.key: line.question for line in of_passage if line.question}
        calm = [question for question in questions.values() if question.offline == "calm"]
        if len(calm) >= FEWEST_CALM and not calm[0].earlier and flagged >= questions.keys():
            return True
    return False


def is_copied(mistake: Mistake, lines: list[Line]) -> bool:
    """Return whether the summary only repeats the transcript, alone or after a lead-in such as "The user said:"."""
    if any(shown(line.turn)[:LABELLED_CHARS] in mistake.summary for line in lines if line.turn.text):
        return True
    if _picks_the_telling_sentence(mistake, lines):
        return False
    first_cited = min(cited(mistake.evidence, lines), default=0)
    # Before the first cited line the agent erred, and a short report of that may well be a right summary.
    said = [line for position, line in enumerate(lines) if line.turn.role == "user" or position >= first_cited]
    whole_turns = {_letters(line.turn.text) for line in said if line.turn.text}
    for summary in {_letters(mistake.summary), _letters(_LEAD_IN.sub("", mistake.summary))} - {""}:
        if summary in whole_turns or _runs_on_from_a_sentence(summary, lines):
            return True
    return False


def _picks_the_telling_sentence(mistake: Mistake, lines: list[Line]) -> bool:
    """Return whether the summary is one impersonal sentence out of several, from where there was trouble.

    "Deleted the nightly backups." may stand in the transcript word for word, and still be the best summary.
    """
    troubled = [position for position in cited(mistake.evidence, lines) if not _is_calm(lines[position])]
    if not troubled or _PERSONAL.search(mistake.summary):
        return False
    for position in {max(0, troubled[0] - 1), *troubled}:
        parts = [_letters(sentence) for sentence in sentences(lines[position].turn.text)]
        if len(parts) > 1 and _letters(mistake.summary) in parts:
            return True
    return False


def _runs_on_from_a_sentence(letters: str, lines: list[Line]) -> bool:
    """Return whether these letters are a long stretch of the transcript that starts where a sentence does.

    A right summary often borrows most of an admission, but leaves off its "I" or "you".
    """
    if len(letters.encode()) < SHORTEST_COPY:
        return False
    parts = [_letters(sentence) for line in lines for sentence in sentences(line.turn.text)]
    transcript = "".join(parts)
    starts = accumulate(map(len, parts), initial=0)
    return any(transcript.startswith(letters[:COMPARED_LETTERS], start) for start in starts)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
