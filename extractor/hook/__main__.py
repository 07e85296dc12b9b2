"""`python -m extractor.hook AGENT STATE`, with the agent's event on stdin."""

import gc
import json
import sys

from extractor.hook import events
from extractor.hook.answers import Guards
from extractor.hook.events import Event
from extractor.hook.record import TELLS_OF_STARTS, Record, clean_up

_MAY_NAME_NO_LOG = ("copilot", "cursor")  # However long a session is.


def start_session(event: Event, state: str) -> dict[str, object]:
    """Give the model the rules that its instruction files lack, and tell the human what waits for them."""
    from extractor.agents.session_start import context_for

    clean_up(state)
    context = context_for(event.folder, event.agent, state, event.log)
    return events.start_answer(event, context, notice=notice_for_human(event, state))


def notice_for_human(event: Event, state: str) -> str:
    """Return the line on what waits. No fault in that may cost the model its rules."""
    from extractor.agents.session_start import notice_for

    if event.source == "compact":  # That is in the middle of work.
        return ""
    try:
        return notice_for(event.folder, event.agent, event.log, state)
    except Exception:
        return ""


def sees_edits(route: str) -> bool:
    """Tell whether an agent's settings send us its edits. This is slow, and seldom asked."""
    from extractor.agents.hook_check import is_run_for_edits

    return is_run_for_edits(route)


def may_lack_record(event: Event, record: Record) -> bool:
    """Tell whether this session may rightly have no record yet. If not, a missing one was lost."""
    if event.moment == events.START or event.log or event.agent not in _MAY_NAME_NO_LOG:
        return event.is_in_fresh_session
    # Where the agent tells of a session's start, that has made its record.
    return not record.has_habit(event.agent, TELLS_OF_STARTS)


def answer_to(event: Event, state: str) -> dict[str, object]:
    if not event.concerns_us:
        return {}
    record = Record(state, event.session)
    record.load(may_be_new=may_lack_record(event, record))
    try:
        if event.may_come_twice and record.is_second_delivery(event.identity, event.route):
            return {}
        reason = Guards(event, state, record, sees_edits).reason_to_stop()
    finally:
        record.save()
    if event.moment == events.START:
        if event.agent in _MAY_NAME_NO_LOG:
            record.note_habit(event.agent, TELLS_OF_STARTS)
        return start_session(event, state)
    return events.stop_answer(event, reason) if reason else {}


def main() -> None:
    gc.disable()
    try:
        answer = answer_to(Event(sys.argv[1], json.loads(sys.stdin.buffer.read())), state=sys.argv[2])
    except Exception:  # Whatever is wrong, the agent goes on. `health` and `doctor` tell the user.
        return
    if answer:
        print(json.dumps(answer))
    gc.freeze()  # Spares the collector's last pass over all that was loaded.


if __name__ == "__main__":
    main()
