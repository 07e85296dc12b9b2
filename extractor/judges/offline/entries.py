"""Putting an incident into words."""

from extractor.judges.incidents import Incident, quote
from extractor.judges.offline.reading import Reading
from extractor.transcript.exchanges import Exchange
from extractor.transcript.text import clip, one_line


def incident_of(exchange: Exchange, reading: Reading, sure: bool) -> Incident:
    """`exchange` and `reading` are redacted."""
    sides = {"User": reading.human, "Agent": reading.agent}
    said = {name: one_line(" ".join(sentence.text for sentence in side)) for name, side in sides.items() if side}
    summary = " ".join(f"{name}: “{clip(text, 150)}”" for name, text in said.items())
    turns = dict.fromkeys(sentence.turn for sentence in reading.human + reading.agent if sentence.cues)
    evidence = [quote(exchange.session, turn) for turn in turns or [exchange.human]]
    return Incident(exchange.session, [exchange.key], evidence, [], summary, "medium", "offline", sure)
