"""Claude's turn: it works through the waiting exchanges, and its verdicts replace the offline judge's.

Whatever it does not reach keeps the offline verdict for this run, and waits for the next.
"""

from collections.abc import Iterator
from itertools import groupby

from extractor.errors import ExtractorError
from extractor.judges.claude.client import Claude
from extractor.judges.claude.condense import Question
from extractor.judges.claude.faults import BadAnswer, Unavailable
from extractor.judges.claude.judge import INPUT_TOKENS_EACH, OUTPUT_TOKENS_EACH, ClaudeJudge
from extractor.outcome import Progress
from extractor.stages.context import Run
from extractor.stages.days import sitting_of, still_open
from extractor.stages.judging import keep
from extractor.store import findings, waiting
from extractor.transcript.incidents import Incident
from extractor.transcript.text import counted

TIME_SHARE = 0.7
LARGE_BACKFILL = 100
MOST_BAD_ANSWERS = 3
# By strikes. Each failure narrows the batch, until the exchange to blame is asked about alone.
BATCH_SIZES = (30, 12, 5, 2, 1, 1)

Batch = list[Question]


def ask_claude(run: Run, claude: Claude) -> None:
    claude.deadline = run.moment(TIME_SHARE)
    judge = ClaudeJudge(claude, run.job.payload.message)
    sessions = waiting.sessions(run.db)
    for session in sessions:
        _replay(run, judge, [question for question, _ in waiting.of_session(run.db, session)])
    total = waiting.count(run.db)
    if total >= LARGE_BACKFILL and claude.ledger.spent_today() < claude.cap * 0.9:
        usd = claude.model.cost(total * INPUT_TOKENS_EACH, total * OUTPUT_TOKENS_EACH)
        run.notify(
            f"Claude has {counted(total, 'exchange')} to read, at an estimated cost of ${usd:.2f}. "
            f"It stops at ${claude.cap:g} a day, and later runs go on from there."
        )
    batches = (batch for session in sessions for sitting in _sittings(run, session) for batch in _batches(sitting))
    if faults := _ask_all(run, judge, batches, total):
        left = counted(waiting.count(run.db), "exchange")
        message = f"{faults[-1].message} The offline judge stood in; waiting for Claude: {left}."
        run.warn(ExtractorError(faults[-1].code, message, faults[-1].fix))


def _ask_all(run: Run, judge: ClaudeJudge, batches: Iterator[Batch], total: int) -> list[ExtractorError]:
    faults: list[ExtractorError] = []
    bad_in_a_row = done = 0
    for batch in batches:
        run.tell(Progress("asking Claude", done, total))
        done += len(batch)
        flagged = still_open(run, (exchange for question in batch for exchange in question.earlier), batch[0].exchange)
        try:
            _accept(run, batch, judge.judge(batch, flagged))
            bad_in_a_row = 0
        except Unavailable as fault:
            return [*faults, fault]
        except BadAnswer as fault:
            faults.append(fault)
            waiting.strike(run.db, batch, 2 if fault.code == "claude_refusal" else 1, fault.message)
            bad_in_a_row += 1
        run.db.commit()
        if bad_in_a_row == MOST_BAD_ANSWERS:
            break
    return faults


def _replay(run: Run, judge: ClaudeJudge, questions: Batch) -> None:
    """Use the answers that were paid for before."""
    answers = [(question, answer) for question in questions if (answer := judge.recall(question)) is not None]
    _accept(run, [question for question, _ in answers], [incident for _, answer in answers for incident in answer])
    run.db.commit()


def _accept(run: Run, batch: Batch, incidents: list[Incident]) -> None:
    findings.withdraw(run.db, (question.key for question in batch))
    for incident in incidents:
        keep(run, incident, [name for asked in batch if asked.key in incident.exchanges for name in asked.touched])
    waiting.remove(run.db, batch)


def _sittings(run: Run, session: str) -> Iterator[list[tuple[Question, int]]]:
    questions = waiting.of_session(run.db, session)
    return (list(sitting) for _, sitting in groupby(questions, lambda row: sitting_of(run, row[0].exchange)))


def _batches(questions: list[tuple[Question, int]]) -> Iterator[Batch]:
    while questions:
        size = BATCH_SIZES[max(strikes for _, strikes in questions[: BATCH_SIZES[questions[0][1]]])]
        yield [question for question, _ in questions[:size]]
        questions = questions[size:]
