"""The agent's questions. An answer that the human typed is their word; an option that they picked is the agent's."""

import re
from collections.abc import Collection, Iterator

from msgspec.json import Decoder

from extractor.sources.decoding import decode_or, dig, string
from extractor.sources.tools import Arguments, ToolInput
from extractor.transcript.turns import digest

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
