"""Asking Claude which exchanges show a mistake, and checking what it says against the transcript."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec import Struct

from extractor.judges.claude import prompts
from extractor.judges.claude.client import Claude
from extractor.judges.claude.condense import Question, shown
from extractor.transcript.exchanges import Exchange
from extractor.transcript.incidents import Incident, Severity, quote
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip
from extractor.transcript.turns import Turn, digest

# For estimates: about what real sessions come to, prompt and thinking included.
INPUT_TOKENS_EACH = 350
OUTPUT_TOKENS_EACH = 60


class Verdict(Struct):
    evidence: list[int]
    summary: str
    severity: Severity
    lesson: str = ""
    rule: str = ""
    cause: str = ""
    fix: str = ""
    significant: bool = False
    sure: bool = True


class Answer(Struct):
    incidents: list[Verdict]


class _Line(Struct):
    exchange: Exchange
    turn: Turn
    is_new: bool


class ClaudeJudge:
    """Answers are cached by exchange, not by request, so they hold however the exchanges are next batched."""

    def __init__(self, claude: Claude, guidance: str = "") -> None:
        self._claude = claude
        self._system = prompts.JUDGE + (prompts.GUIDANCE.format(redact(guidance.strip())) if guidance.strip() else "")

    def recall(self, question: Question) -> list[Incident] | None:
        """What Claude said of this exchange, if it was asked before."""
        answer = self._claude.ledger.recall(self._key(question))
        return None if answer is None else msgspec.json.decode(answer, type=list[Incident])

    def judge(self, questions: Sequence[Question], flagged: Collection[str] = ()) -> list[Incident]:
        """The incidents in some exchanges of one session. `flagged` earlier ones already belong to an incident."""
        lines = _lines(questions)
        answer = self._claude.ask_afresh(self._system, _prompt(lines, flagged), Answer)
        incidents = [found for verdict in answer.incidents if (found := _checked(verdict, lines, flagged))]
        self._claude.ledger.remember(
            {
                self._key(question): msgspec.json.encode([i for i in incidents if question.key in i.exchanges]).decode()
                for question in questions
            }
        )
        return incidents

    def _key(self, question: Question) -> str:
        return digest(self._claude.model.id, self._system, question.key, *map(shown, question.exchange.turns))


def _lines(questions: Sequence[Question]) -> list[_Line]:
    asked = {question.key: question.exchange for question in questions}
    exchanges = {each.key: each for question in questions for each in (*question.earlier, question.exchange)} | asked
    return [_Line(exchange, turn, key in asked) for key, exchange in exchanges.items() for turn in exchange.turns]


def _prompt(lines: list[_Line], flagged: Collection[str]) -> str:
    text = []
    for number, line in enumerate(lines, 1):
        if number == 1 or line.is_new != lines[number - 2].is_new:
            text.append("new:" if line.is_new else "earlier:")
        recorded = not line.is_new and line.exchange.key in flagged and line.turn.role == "user"
        text.append(f"{number} {shown(line.turn)}{' (recorded)' if recorded else ''}")
    return "\n".join(["<transcript>", *text, "</transcript>"])


def _checked(verdict: Verdict, lines: list[_Line], flagged: Collection[str]) -> Incident | None:
    """The incident, if the verdict cites words that were really said in an exchange that was asked about."""
    cited = [number - 1 for number in sorted(set(verdict.evidence)) if 1 <= number <= len(lines)]
    shows = [i for i in cited if lines[i].is_new and lines[i].turn.role != "tool" and lines[i].turn.text]
    if not shows or not verdict.summary:
        return None
    continued = [i for i in cited if verdict.sure and not lines[i].is_new and lines[i].exchange.key in flagged]
    session = lines[shows[0]].exchange.session
    nearby = (i for i in range(max(0, shows[0] - 3), min(len(lines), shows[0] + 2)) if i not in shows)
    return Incident(
        session=session,
        exchanges=list(dict.fromkeys(lines[i].exchange.key for i in continued + shows)),
        evidence=[quote(session, lines[i].turn) for i in shows],
        context=[quote(session, lines[i].turn) for i in nearby if lines[i].turn.text],
        summary=clip(verdict.summary, 240),
        severity="high" if verdict.significant else verdict.severity,
        judge="claude",
        sure=verdict.sure,
        significant=verdict.significant,
        lesson=clip(verdict.lesson, 200),
        rule=clip(verdict.rule, 200),
        cause=verdict.cause,
        fix=verdict.fix,
    )
