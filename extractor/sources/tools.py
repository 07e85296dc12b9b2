"""What a tool call was aimed at."""

import re
import shlex
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from extractor.sources.decoding import decode_or, string
from extractor.sources.shortening import TARGET_CHARS, head, head_and_tail
from extractor.transcript.turns import GUARD_SIGNATURE, Turn

_SHELLS = {"bash", "exec", "exec_command", "container.exec", "shell", "shell_command", "run_shell_command", "terminal"}
# An agent puts a few words of its own before a hook's reason. Further down, the signature is only a command's output.
_DENIAL = rf"(?:[^\n]{{0,200}}?(?i:hook|block|denied|error)[^\n]{{0,300}}?)?(?={re.escape(GUARD_SIGNATURE)})"
_PATH_CHARS = 1_000
_PATCHED_FILE = r"\n\*\*\* (?:Add|Update|Delete) File: (.+)"


class Arguments(Struct, gc=False):
    """The arguments that name a target. The rest, such as a whole file's content, is never decoded."""

    file_path: Any = None
    filePath: Any = None
    path: Any = None
    absolute_path: Any = None
    notebook_path: Any = None
    command: Any = None
    cmd: Any = None
    input: Any = None
    patch: Any = None
    patchText: Any = None
    url: Any = None
    pattern: Any = None
    query: Any = None
    skill: Any = None
    description: Any = None
    # A question to the human.
    questions: Any = None
    question: Any = None
    choices: Any = None


ToolInput = Arguments | str | list[Any] | float | bool | None
_INPUT: Decoder[ToolInput] = Decoder(ToolInput)


def shell_command(turn: Turn) -> str:
    """The command of a call to any agent's shell; empty for every other turn. A redacted turn has only its start."""
    return turn.command or (turn.target if turn.tool.lower() in _SHELLS else "")


def guard_reason(error: str) -> str:
    """What one of our guards said, if `error` is an agent's report that it denied a call."""
    denial = GUARD_SIGNATURE in error and re.match(_DENIAL, error)
    return head(error[denial.end() :], _PATH_CHARS) if denial else ""


def decoded(given: ToolInput) -> ToolInput:
    return decode_or(_INPUT, given, given) if isinstance(given, str) and given.startswith("{") else given


def command_of(tool: str, given: ToolInput) -> str:
    if tool.lower() not in _SHELLS:
        return ""
    return head_and_tail(_command_line(given.command or given.cmd if isinstance(given, Arguments) else given))


def target_of(given: ToolInput) -> str:
    if not isinstance(given, Arguments):
        return _shortened(given)
    file = given.file_path or given.filePath or given.path or given.absolute_path or given.notebook_path
    if isinstance(file, str):
        return head(file, _PATH_CHARS)
    action = given.command or given.cmd or given.input or given.patch or given.patchText
    return _shortened(action or given.url or given.pattern or given.query or given.skill or given.description)


def _command_line(action: object) -> str:
    if not isinstance(action, list):
        return string(action)
    run_by_shell = len(action) == 3 and action[1] in ("-c", "-lc", "-Command")
    return str(action[2]) if run_by_shell else shlex.join(map(str, action))


def _shortened(given: object) -> str:
    action = _command_line(given)
    if "*** Begin Patch" in action[:TARGET_CHARS]:
        return head(" ".join(re.findall(_PATCHED_FILE, action)), _PATH_CHARS)
    return head(action, TARGET_CHARS)
