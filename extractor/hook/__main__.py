"""`python -m extractor.hook AGENT STATE`, with the agent's event on stdin."""

import json
import sys

from extractor.hook import events
from extractor.hook.answers import reason_to_stop
from extractor.hook.events import Event


def context_for_model(event: Event, state: str) -> str:
    """Return the rules that a starting session's instruction files lack."""
    from extractor.agents.session_start import context_for

    return context_for(event.folder, event.agent, state)


def main(agent: str, state: str) -> None:
    event = Event(agent, json.loads(sys.stdin.buffer.read()))
    if event.moment == events.START:
        answer = events.start_answer(event, context=context_for_model(event, state), notice="")
    else:
        reason = reason_to_stop(event, state)
        answer = events.stop_answer(event, reason) if reason else {}
    if answer:
        print(json.dumps(answer))


try:  # noqa: SIM105 (contextlib takes time to import)
    main(sys.argv[1], sys.argv[2])
except Exception:  # Whatever is wrong, the agent goes on. `health` and `doctor` tell the user.
    pass
