"""Reading a tool call's arguments: what it was aimed at, which command it ran and which files it edited."""

import re
import shlex
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from extractor.sources.decoding import decode_or, string
from extractor.sources.shortening import PATH_CHARS, TARGET_CHARS, head, head_and_tail
from extractor.transcript.turns import Turn

# Tools' names, in lower case. Agents copy each other's, so one list serves them all.
_SHELLS = {
    *("bash", "shell", "exec", "exec_command", "container.exec", "shell_command", "run_shell_command", "terminal"),
    *("monitor", "powershell", "run_in_terminal", "run_terminal_cmd"),
}
_EDITORS = {
    *("edit", "write", "multiedit", "notebookedit", "write_file", "replace", "patch", "apply_patch", "applypatch"),
    *("create", "str_replace", "str_replace_editor", "strreplace", "search_replace", "edit_file", "delete"),
}
_PATCHED_FILE = r"\n\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Arguments(Struct, gc=False):
    """The arguments that name a target. The rest, such as a whole file's content, is never decoded."""

    file_path: Any = None
    filePath: Any = None
    path: Any = None
    absolute_path: Any = None
    notebook_path: Any = None
    target_file: Any = None
    working_directory: Any = None
    target_directory: Any = None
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

    @property
    def file(self) -> object:
        names = (self.file_path, self.filePath, self.path, self.absolute_path, self.notebook_path, self.target_file)
        return next(filter(None, names), None)

    @property
    def action(self) -> object:
        return self.command or self.cmd or self.input or self.patch or self.patchText


ToolInput = Arguments | str | list[Any] | float | bool | None
_INPUT: Decoder[ToolInput] = Decoder(ToolInput)


def shell_command(turn: Turn) -> str:
    """Return the command of a call to any agent's shell, or "". A redacted turn has only the command's start."""
    return turn.command or (turn.target if turn.tool.lower() in _SHELLS else "")


def decoded(given: ToolInput) -> ToolInput:
    """Decode arguments that were logged as a string of JSON."""
    if isinstance(given, str) and given.startswith("{"):
        return decode_or(_INPUT, given, given)
    return given


def command_of(tool: str, given: ToolInput) -> str:
    """Return the whole command of a shell call, or ""."""
    if tool.lower() not in _SHELLS:
        return ""
    if isinstance(given, Arguments):
        return head_and_tail(_command_line(given.command or given.cmd))
    return head_and_tail(_command_line(given))


def edited_by(tool: str, given: ToolInput) -> tuple[str, ...]:
    """Return the paths that a call writes to, as they were logged. Of a shell's edits, only a patch is seen."""
    arguments = given if isinstance(given, Arguments) else Arguments(input=given)
    if tool.lower() in _SHELLS:
        return _patched_files(_command_line(arguments.action))
    if tool.lower() not in _EDITORS or arguments.command == "view":
        return ()
    if isinstance(arguments.file, list):
        return tuple(map(str, arguments.file))
    if isinstance(arguments.file, str):
        return (head(arguments.file, PATH_CHARS),)
    return _patched_files(_command_line(arguments.action))


def target_of(given: ToolInput) -> str:
    """Return the file, command or address that a call was aimed at, shortened."""
    if not isinstance(given, Arguments):
        return _shortened(given)
    if isinstance(given.file, list):
        return head(" ".join(map(str, given.file)), PATH_CHARS)
    if isinstance(given.file, str):
        return head(given.file, PATH_CHARS)
    return _shortened(given.action or given.url or given.pattern or given.query or given.skill or given.description)


def _command_line(action: object) -> str:
    """Turn a list of arguments into the line that a person would type."""
    if not isinstance(action, list):
        return string(action)
    is_run_by_shell = len(action) == 3 and action[1] in ("-c", "-lc", "-Command")
    return str(action[2]) if is_run_by_shell else shlex.join(map(str, action))


def _patched_files(action: str) -> tuple[str, ...]:
    if "*** Begin Patch" not in action[:TARGET_CHARS]:
        return ()
    return tuple(head(path.strip(), PATH_CHARS) for path in re.findall(_PATCHED_FILE, action))


def _shortened(given: object) -> str:
    action = _command_line(given)
    files = _patched_files(action)
    return head(" ".join(files), PATH_CHARS) if files else head(action, TARGET_CHARS)
