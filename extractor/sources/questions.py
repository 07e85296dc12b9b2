"""The agent's questions. An answer that the human typed is their word; an option that they picked is the agent's."""

import re
from collections.abc import Collection, Iterator

from extractor.sources.decoding import ANY, decode_or, dig, listed, string
from extractor.sources.tools import Arguments, ToolInput
from extractor.transcript.turns import digest

_ASKING_TOOLS = {"AskUserQuestion", "ask_user_question", "ask_user", "request_user_input", "question", "clarify"}
_ANSWER_IN_A_SENTENCE = r'(?s)"="(.*?)"(?=, "|\.?\s*$|\. | selected preview:| user notes:)'
_STOCK_ANSWER = r"(?i)(?:none of the above|other|unanswered|yes|no)$|\[|the user (?:did not|cancelled)"
_MOST_PIECES = 40


def is_asking(tool: str) -> bool:
    """Tell whether `tool` puts a question to the human. What any other tool answers is only its output."""
    return tool in _ASKING_TOOLS or tool.endswith("__AskUserQuestion")


def options_of(arguments: ToolInput) -> tuple[str, ...] | None:
    """Return digests of the options that a call offers, or None if they cannot be told or it asks for a secret."""
    if not isinstance(arguments, Arguments) or not (arguments.questions or arguments.question):
        return None
    options = list(listed(arguments.choices))
    for question in listed(arguments.questions):
        if dig(question, "isSecret"):
            return None
        options += listed(dig(question, "options"))
    return tuple(digest(string(dig(option, "label") or option).strip()) for option in options)


def typed_answers(result: object, options: Collection[str]) -> str:
    """Return what the human typed, given a question's result as a record, as JSON or as a sentence."""
    if isinstance(result, str):
        result = decode_or(ANY, result, None) or {"answers": re.findall(_ANSWER_IN_A_SENTENCE, result)}
    annotations = dig(result, "annotations")
    notes = [dig(note, "notes") for note in annotations.values()] if isinstance(annotations, dict) else []
    answers = _strings([dig(result, "answers"), dig(result, "user_response"), notes])
    typed = (_without_options(answer.removeprefix("user_note:").strip(), options) for answer in answers)
    return "\n".join(words for words in typed if words and not re.match(_STOCK_ANSWER, words))


def _without_options(answer: str, options: Collection[str]) -> str:
    """Remove the picked options, which are joined with commas before anything typed. They may hold commas too."""
    pieces = answer.split(", ", _MOST_PIECES)
    length = len(pieces)
    while length:
        if digest(", ".join(pieces[:length])) in options:
            del pieces[:length]
            length = len(pieces)
        else:
            length -= 1
    return ", ".join(pieces)


def _strings(value: object) -> Iterator[str]:
    """Yield every string in a decoded JSON value."""
    if isinstance(value, str):
        yield value
    for inner in value.values() if isinstance(value, dict) else listed(value):
        yield from _strings(inner)
