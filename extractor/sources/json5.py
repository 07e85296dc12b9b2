"""Loading an agent's settings, which may have comments, and in OpenClaw's case may include other files."""

from pathlib import Path
from typing import Any

from extractor.homes import user_path
from extractor.sources.decoding import listed, mapping, string

_INCLUDE_DEPTH = 10


def read_settings(path: Path, depth: int = 0) -> dict[str, Any]:
    """Load a JSON5 file with its `$include`s merged in. A missing one is empty, and a bad one raises ValueError."""
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ValueError(f"{path} cannot be opened") from error
    if depth > _INCLUDE_DEPTH:
        raise ValueError(f"{path} includes itself")
    import pyjson5

    try:
        return mapping(_resolved(pyjson5.decode(text.strip() or "{}", maxdepth=100), path, depth))
    except pyjson5.Json5Exception as error:
        raise ValueError(f"{path} is not valid JSON5") from error


def _resolved(value: object, path: Path, depth: int) -> object:
    """Replace each `$include` in `value` by the files that it names."""
    if isinstance(value, list):
        return [_resolved(item, path, depth) for item in value]
    if not isinstance(value, dict):
        return value
    included = value.pop("$include", [])
    merged: object = {}
    for name in filter(string, listed(included) or [included]):
        file = user_path(name) if name.startswith("~") else path.parent / name
        merged = _merged(merged, read_settings(file, depth + 1))
    return _merged(merged, {key: _resolved(item, path, depth) for key, item in value.items()})


def _merged(base: object, over: object) -> object:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), item) for key, item in over.items()}
    return base + over if isinstance(base, list) and isinstance(over, list) else over
