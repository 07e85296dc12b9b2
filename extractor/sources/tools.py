"""What a tool call was aimed at."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from extractor.sources.decoding import decode_or
from extractor.sources.shortening import TARGET_CHARS, head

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


ToolInput = Arguments | str | list[Any] | float | bool | None
_INPUT: Decoder[ToolInput] = Decoder(ToolInput)


def target_of(given: ToolInput) -> str:
    if isinstance(given, str) and given.startswith("{"):
        given = decode_or(_INPUT, given, given)
    if not isinstance(given, Arguments):
        return _shortened(given)
    file = given.file_path or given.filePath or given.path or given.absolute_path or given.notebook_path
    if isinstance(file, str):
        return head(file, _PATH_CHARS)
    action = given.command or given.cmd or given.input or given.patch or given.patchText
    return _shortened(action or given.url or given.pattern or given.query or given.skill or given.description)


def _shortened(action: object) -> str:
    if isinstance(action, list):
        run_by_shell = len(action) == 3 and action[1] in ("-c", "-lc")
        action = " ".join(map(str, action[2:] if run_by_shell else action))
    if not isinstance(action, str):
        return ""
    if "*** Begin Patch" in action[:TARGET_CHARS]:
        return head(" ".join(re.findall(_PATCHED_FILE, action)), _PATH_CHARS)
    return head(action, TARGET_CHARS)
