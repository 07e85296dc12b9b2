"""What the user is told about a lesson beside its wording, the same in every list, page and message."""

import shlex

from extractor.lessons.lesson import LACKS, Lesson
from extractor.lessons.written import written_since
from extractor.store.lessons import IN_INSTRUCTIONS
from extractor.transcript.incidents import Reminder
from extractor.transcript.redaction import redact_rule
from extractor.transcript.text import counted

WITHHELD = "(It holds an address or a pipeline, so it is not shown here.)"
"""What stands for risky guidance wherever an agent might read it."""


def why_held(lesson: Lesson) -> list[str]:
    """Say what keeps a held-back lesson from being proposed."""
    return [LACKS[need] for need in lesson.lacks] if lesson.status == "held" else []


def replacement_remarks(lesson: Lesson) -> list[str]:
    return [f"It replaces the rule {rule.id}: “{redact_rule(rule.text)}”" for rule in lesson.replaces]


def written_remarks(lesson: Lesson) -> list[str]:
    """Say what the instruction files have on a lesson already, and what the user can do about each line."""
    remarks = []
    for line in lesson.instruction_lines:
        remarks.append(line.describe())
        remarks += [f"{what}: {command}" for what, command in lesson.offers_for(line).items()]
    if lesson.status == IN_INSTRUCTIONS and not lesson.is_in_instructions:
        remarks.append(f"The line that said it has changed or gone. To add it: extractor rules approve {lesson.id}")
    return remarks


def repeat_remark(lesson: Lesson) -> str:
    """Say that a lesson had to be told although the instructions have it, or return "" if nothing shows that."""
    if lesson.status != IN_INSTRUCTIONS or not lesson.is_in_instructions:
        return ""
    if is_ignored(lesson):
        return "You had to correct the agent while this was in its instructions, so it is being ignored."
    if told_since_written(lesson):
        return "It was in the agent's instructions when you last said it."
    return "You have said it more than once, and it is in the agent's instructions now." if lesson.recurs else ""


def is_ignored(lesson: Lesson) -> bool:
    """Return whether the agent was corrected while it had the line. People often repeat a wish before it acts."""
    return any(telling.origin == "incident" for telling in told_since_written(lesson))


def told_since_written(lesson: Lesson) -> list[Reminder]:
    """Return the tellings that came while the agents' instructions had the lesson."""
    times = [written_since(lesson.record, line) for line in lesson.instruction_lines if line.kind == "loaded"]
    return [telling for telling in lesson.one_per_exchange if times and telling.time > max(times)]


def guard_remarks(lesson: Lesson) -> list[str]:
    """Describe the guard that is suggested for a lesson, if any: what it does, its replay, and how to get it."""
    guard = lesson.suggested_guard
    if not guard:
        return []
    command = f"extractor rules {'edit' if lesson.rule else 'approve'} {lesson.id} {shlex.join(guard.arguments)}"
    return [f"A guard could back it. {guard.sentence}", replay_remark(lesson), f"To have it: {command}"]


def replay_remark(lesson: Lesson) -> str:
    """Say what the suggested guard would have done in the sessions that it was tried on."""
    replay = lesson.record.suggestion
    if not replay:
        return ""
    in_time = f"It would have stopped the agent before {replay.preceded} of your {counted(replay.tellings, 'telling')}"
    if not replay.other_sessions:
        return f"{in_time}. There were no other sessions to try it on."
    return f"{in_time}, and {counted(replay.idle_stops, 'time')} in {counted(replay.other_sessions, 'other session')}."
