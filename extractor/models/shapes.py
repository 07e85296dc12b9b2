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


def schema_of(shape: type) -> dict[str, Any]:
    """As the strictest services want it: no references, every object closed and every field required."""
    root, definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        node = definitions[node["$ref"]] if "$ref" in node else node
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
    """The last JSON object in `text` that is a `shape`. Prose, a fence or a program's envelope may surround it."""
    schema, answer = schema_of(shape), None
    with suppress(RecursionError):
        # A model that thinks aloud may draft an answer and then think better of it.
        for value in _objects(re.sub(r"(?s)\A\s*<think>.*?(?:</think>|\Z)", "", text), set(schema["properties"])):
            with suppress(msgspec.ValidationError):
                answer = msgspec.convert(_tidied(value, schema), shape, strict=False)
    return answer


def _objects(value: Any, fields: set[str]) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and value.keys() & fields:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item, fields)
    elif isinstance(value, str):
        at = false_starts = 0
        while (start := _OBJECT.search(value, at)) and false_starts < MOST_FALSE_STARTS:
            try:
                found, at = json.JSONDecoder(strict=False).raw_decode(value, start.start())
            except ValueError:
                at, false_starts = start.end(), false_starts + 1
            else:
                yield from _objects(found, fields)


def _tidied(value: Any, schema: dict[str, Any]) -> Any:
    """The model's words are text like any other: one redacted line. Its enum values may differ in case."""
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {name: _tidied(value[name], field) for name, field in fields.items() if value.get(name) is not None}
    if isinstance(value, list):
        return [_tidied(item, schema.get("items", {})) for item in value]
    if isinstance(value, str):
        meant = (choice for choice in schema.get("enum", []) if str(choice).lower() == value.strip().lower())
        return next(meant, clip(one_line(redact(value)), LONGEST_TEXT))
    return value
