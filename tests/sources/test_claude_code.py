"""The traps in Claude Code's logs."""

import pytest

from tests.logs import START, iso, write_jsonl
from tests.sources.reading import batches_in, humans_in, identities, outcomes_in, spoken, turns_in, typed_in
from tests.sources.records import assistant, result, user

WORDS = "Use the small oven."
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
CALL = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "heat --big"}}
LONG = "flour\n" * 1_000


def queued(prompt, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


@pytest.fixture
def log(tmp_path):
    return lambda *records, name="s": write_jsonl(tmp_path / f"{name}.jsonl", records)


@pytest.mark.parametrize(
    "record",
    [
        *(user(WORDS, **{flag: True}) for flag in ("isMeta", "isCompactSummary", "isSidechain", "isVirtual")),
        *(user(WORDS, **{flag: True}) for flag in ("isVisibleInTranscriptOnly", "textNotTyped")),
        *(user(WORDS, origin={"kind": kind}) for kind in ("task-notification", "peer", "channel", "novel")),
        user(WORDS, scheduledTaskId="t"),
        user(WORDS, promptSource="system"),
        user(WORDS, promptSource="sdk"),
        user(f"<local-command-stdout>{WORDS}</local-command-stdout>"),
        user(f"<bash-input>{WORDS}</bash-input>"),
        user(f"<system-reminder>{WORDS}</system-reminder>"),
        user(f"Stop hook feedback:\n{WORDS}"),
        user(f"This session is being continued from a previous conversation. {WORDS}"),
        user("<command-name>/model</command-name><command-args>small</command-args>"),
        user("[Request interrupted by user for tool use]"),
        user("[Request interrupted: the session ended first]"),
        result(f"the user said:\n{WORDS}"),
        result(f"{REFUSED} the user said:\n{WORDS}", is_error=False),
        result(REFUSED, toolDenialKind="user-rejected", userFeedback="The user wants to clarify these questions."),
        queued(WORDS, commandMode="task-notification"),
        queued(WORDS, origin={"kind": "peer"}),
        queued(WORDS, isMeta=True),
        {"type": "queue-operation", "operation": "enqueue", "content": WORDS},
        {"type": "summary", "summary": WORDS},
    ],
)
def test_not_typed(log, record):
    assert typed_in(log(user("Hello."), record)) == ["Hello."]


@pytest.mark.parametrize(
    "record",
    [
        user(WORDS, origin={"kind": "human"}, promptSource="typed"),
        user(WORDS, promptSource="sdk", entrypoint="claude-desktop"),
        user([WORDS]),
        user([{"type": "image", "source": {"data": "AAAA"}}, {"type": "text", "text": f"[Image #1] {WORDS}"}]),
        user(f"<system-reminder>Be brief.</system-reminder>\n<ide_selection>big</ide_selection>{WORDS}"),
        user(f'<pasted_content id="1">You forgot it.</pasted_content>\n{WORDS}'),
        user(
            f"<command-message>x</command-message><command-args>{WORDS}</command-args><command-name>/x</command-name>"
        ),
        queued(WORDS),
        queued([{"type": "text", "text": WORDS}], commandMode="prompt"),
        result(f"{REFUSED} To tell you how to proceed, the user said:\n{WORDS}"),
        result(f"{REFUSED} the user said:\n{WORDS}\n\nNote: The user's next message may contain a correction."),
        result(f"Permission for this tool use was denied. the user said:\n{WORDS}"),
        result(REFUSED, toolDenialKind="user-rejected", userFeedback=WORDS),
        result(LONG, {"type": "text", "text": WORDS}, is_error=False, toolUseResult=LONG),
    ],
)
def test_typed(log, record):
    assert typed_in(log(record)) == [WORDS]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (result(REFUSED), [("rejected", "Bash", "")]),
        (result("<tool_use_error>No gas.</tool_use_error>"), [("failed", "Bash", "No gas.")]),
        (result("Denied.", toolDenialKind="permission-rule"), [("failed", "Bash", "Denied.")]),
        (result("No gas." + " " * 3_000, toolUseResult="Error"), [("failed", "Bash", "No gas.")]),
        (user("[Request interrupted by user]"), [("interrupted", "", "")]),
        (user("[Request interrupted by user]", interruptedByShutdown=True), []),
        (result(LONG + '"is_error":true', is_error=False), []),
    ],
)
def test_how_a_call_ended(log, record, expected):
    assert outcomes_in(log(user("Hello."), assistant([CALL]), record)) == expected


def test_only_the_models_own_words_are_replies(log):
    path = log(
        assistant([{"type": "thinking", "thinking": "My bad."}, {"type": "text", "text": "Done."}]),
        assistant("API Error: 500", isApiErrorMessage=True),
        assistant("No response requested.", model="<synthetic>"),
        assistant("My mistake.", isSidechain=True),
    )
    assert spoken(turns_in(path)) == [("assistant", "Done.")]


def test_the_answer_to_a_schedule_is_left_out(log):
    path = log(user("Check.", scheduledTaskId="t"), assistant("My mistake."), user(WORDS), assistant("Yes."))
    assert spoken(turns_in(path)) == [("user", WORDS), ("assistant", "Yes.")]


def test_a_copy_that_the_sdk_stamped_anew_is_known(log):
    began = START.timestamp()
    origin = {"sessionId": "a", "messageUuid": "u1"}
    [first] = humans_in(log(user(WORDS, uuid="u1", sessionId="a", timestamp=iso(began))))
    [copy] = humans_in(log(user(WORDS, uuid="u9", sessionId="b", timestamp=iso(began + 99), forkedFrom=origin)))
    [other] = humans_in(log(user(WORDS, uuid="u1", sessionId="c", timestamp=iso(began + 99))))
    assert identities(first) & identities(copy)
    assert not identities(first) & identities(other)


@pytest.mark.parametrize(
    "folder",
    ["/srv/bakery", "/srv/bakery/", "/srv/bakery/.claude/worktrees/rye", "C:\\code\\bakery", "/srv/bakery.worktrees/a"],
)
def test_the_project_is_named_after_its_own_folder(log, folder):
    assert batches_in(log(user(WORDS, cwd=folder)))[0].session.project == "bakery"
