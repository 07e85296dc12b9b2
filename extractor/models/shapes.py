"""From a record's type to a schema, and from whatever a model wrote back to that record."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line

T = TypeVar("T")

LONGEST_TEXT = 400
MOST_FALSE_STARTS = 200
_OBJECT = re.compile(r'\{\s*["}]')
_THINKING = re.compile(r"(?s)\A\s*<think>.*?(?:</think>|\Z)")


def schema_of(shape: type) -> dict[str, Any]:
    """Return a schema that the strictest services take: no references, objects closed, all fields required."""
    root, definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"]]
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in node:
            return {"type": "array", "items": plain(node["items"])}
        if "enum" in node:
            return {"type": "string" if isinstance(node["enum"][0], str) else "integer", "enum": node["enum"]}
        return {"type": node["type"]}

    return plain(root[0])


def decoded(text: str, shape: type[T]) -> T | None:
    """Return the `shape` that `text` holds as JSON. Prose, a fence or a program's envelope may surround it.

    A model may draft an answer first, or quote another afterwards. So the last one on lines of its own counts, or
    else the last one. If that is empty while another is not, there is no telling which was meant, and neither counts.
    """
    schema = schema_of(shape)
    answers: list[T] = []
    on_own_lines: list[T] = []
    with suppress(RecursionError):
        for value, is_alone in _objects(_THINKING.sub("", text), set(schema["properties"])):
            with suppress(msgspec.ValidationError):
                answers.append(msgspec.convert(_tidied(value, schema), shape, strict=False))
                if is_alone:
                    on_own_lines.append(answers[-1])
    if not answers:
        return None
    answer = (on_own_lines or answers)[-1]
    if _is_empty(answer) and not all(map(_is_empty, answers)):
        return None
    return answer


def _is_empty(answer: Any) -> bool:
    return not any(msgspec.to_builtins(answer).values())


def _objects(value: Any, fields: set[str], is_alone: bool = False) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield each object that has one of these fields, however deep it lies, and whether it has its lines to itself."""
    if isinstance(value, str):
        for found, found_alone in _json_in(value):
            yield from _objects(found, fields, found_alone)
    elif isinstance(value, dict) and value.keys() & fields:
        yield value, is_alone
    elif isinstance(value, dict):
        yield from _objects(list(value.values()), fields, is_alone)
    elif isinstance(value, list):
        for item in value:
            yield from _objects(item, fields, is_alone)


def _json_in(text: str) -> Iterator[tuple[Any, bool]]:
    """Yield the JSON objects that stand in a text, and whether each has its lines to itself."""
    end = false_starts = 0
    while false_starts < MOST_FALSE_STARTS:
        opening = _OBJECT.search(text, end)
        if not opening:
            return
        start = opening.start()
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except ValueError:
            end = opening.end()
            false_starts += 1
            continue
        before = text[max(0, start - 80) : start].rpartition("\n")[2]
        after = text[end : end + 80].partition("\n")[0]
        yield found, not (before + after).strip()


def _tidied(value: Any, schema: dict[str, Any]) -> Any:
    """Make each of the model's texts one redacted line, mend the case of enum values, and drop nulls."""
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {name: _tidied(value[name], field) for name, field in fields.items() if value.get(name) is not None}
    if isinstance(value, list):
        return [_tidied(item, schema.get("items", {})) for item in value]
    if isinstance(value, str):
        for choice in schema.get("enum", []):
            if str(choice).lower() == value.strip().lower():
                return choice
        return clip(one_line(redact(value)), LONGEST_TEXT)
    return value
