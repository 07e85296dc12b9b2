"""What a tool call was aimed at."""

import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from extractor.sources.decoding import decode_or, dig, string
from extractor.transcript.turns import GUARD_SIGNATURE, Turn, digest

# Shortening text that has not been redacted yet: a cut must not leave half a secret, which no pattern would know.

TEXT_CHARS = 20_000
TARGET_CHARS = 200
ERROR_CHARS = 300

_IN_A_SECRET = bytes(range(ord("!"), ord("~") + 1)).decode()


def head(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[:limit].rstrip(_IN_A_SECRET).rstrip() + " …"


def head_and_tail(text: str) -> str:
    if len(text) <= TEXT_CHARS:
        return text
    tail = text[-TEXT_CHARS // 3 :].lstrip(_IN_A_SECRET)
    # A secret is also known by the label on its line, and a private key by its first line.
    tail = tail[tail.find("\n", 0, len(tail) // 2) + 1 :]
    key_end = tail.find("-----END")
    if key_end >= 0 and "-----BEGIN" not in tail[:key_end]:
        tail = tail[key_end:]
    return f"{head(text, TEXT_CHARS * 2 // 3)}\n{tail}"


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


# The agent's questions. An answer that the human typed is their word; an option that they picked is the agent's.

_ASKING_TOOLS = {"AskUserQuestion", "ask_user_question", "ask_user", "request_user_input", "question", "clarify"}
_IN_A_SENTENCE = r'(?s)"="(.*?)"(?=, "|\.?\s*$|\. | selected preview:| user notes:)'
_STOCK = r"(?i)(?:none of the above|other|unanswered|yes|no)$|\[|the user (?:did not|cancelled)"
_MOST_PIECES = 40
_ANY = Decoder()


def is_asking(tool: str) -> bool:
    """Whether `tool` puts a question to the human. What any other answers is tool output."""
    return tool in _ASKING_TOOLS or tool.endswith("__AskUserQuestion")


def options_of(arguments: ToolInput) -> tuple[str, ...] | None:
    """Digests of the options that a call offers. None if they cannot be told, or if it asks for a secret."""
    if not isinstance(arguments, Arguments) or not (arguments.questions or arguments.question):
        return None
    questions = _listed(arguments.questions)
    if any(dig(question, "isSecret") for question in questions):
        return None
    options = _listed(arguments.choices) + [option for each in questions for option in _listed(dig(each, "options"))]
    return tuple(digest(string(dig(option, "label") or option).strip()) for option in options)


def typed_answers(result: object, options: Collection[str]) -> str:
    """What was typed, given a question's result as a record, as JSON or as a sentence."""
    if isinstance(result, str):
        result = decode_or(_ANY, result, None) or {"answers": re.findall(_IN_A_SENTENCE, result)}
    annotations = dig(result, "annotations")
    notes = [dig(each, "notes") for each in annotations.values()] if isinstance(annotations, dict) else []
    answers = _strings([dig(result, "answers"), dig(result, "user_response"), notes])
    typed = (_without_options(answer.removeprefix("user_note:").strip(), options) for answer in answers)
    return "\n".join(words for words in typed if words and not re.match(_STOCK, words))


def _without_options(answer: str, options: Collection[str]) -> str:
    """Several picks are joined with commas, before anything typed. An option may hold commas too."""
    pieces = answer.split(", ", _MOST_PIECES)
    while picked := next((n for n in range(len(pieces), 0, -1) if digest(", ".join(pieces[:n])) in options), 0):
        del pieces[:picked]
    return ", ".join(pieces)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else _listed(value):
        yield from _strings(each)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
