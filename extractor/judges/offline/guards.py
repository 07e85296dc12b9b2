"""What an agent says when one of our guards holds a command back. The rule worked, so that is no mistake."""

from msgspec.structs import replace

from extractor.transcript.exchanges import Exchange
from extractor.wording.likeness import subject_of


def without_acknowledgements(exchange: Exchange) -> Exchange:
    """`exchange` less the reply to each guard's message, and any later line on the subject of its rule."""
    turns, rules, is_answer = [], set[str](), False
    for turn in exchange.turns:
        if turn.outcome == "blocked":
            rules.update(subject_of(turn.text))
            is_answer = True
        if turn.role != "assistant" or not (rules or is_answer):
            turns.append(turn)
        elif is_answer:
            is_answer = False
        else:
            lines = [line for line in turn.text.splitlines() if rules.isdisjoint(subject_of(line))]
            turns.append(replace(turn, text="\n".join(lines)))
    return Exchange(exchange.session, turns)
