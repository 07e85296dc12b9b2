"""Reminders, as far as cues can find them: what the human stated as standing, and plain reusable instructions."""

from extractor.transcript.exchanges import Exchange
from extractor.transcript.incidents import quote
from extractor.transcript.redaction import redact
from extractor.transcript.reminders import Reminder
from extractor.transcript.turns import digest
from extractor.wording.guidance import instructions_in


def reminders_in(exchange: Exchange) -> list[Reminder]:
    """`exchange` may be unredacted. Few turns hold a reminder, and only those are redacted and read again."""
    turn = exchange.human
    if not any(instructions_in(turn.text)):
        return []
    return [
        Reminder(
            id=digest("reminder", exchange.key, number),
            session=exchange.session,
            time=turn.time,
            exchange=exchange.key,
            evidence=[quote(exchange.session, turn, guidance.said)],
            guidance=guidance.text,
            is_stated=guidance.is_stated,
        )
        for number, guidance in enumerate(instructions_in(redact(turn.text)))
    ]
