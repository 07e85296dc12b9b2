"""Writing the config: `config.toml` beside this module, with the user's values in place of its examples."""

import json
import re
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from extractor.errors import UsageError
from extractor.private_files import write_private
from extractor.settings.config import Config, read_settings_file


def is_written(path: Path) -> bool:
    """Tell whether there is a config that could be lost."""
    if path.exists() and not path.is_file():
        raise UsageError("config", f"{path} is not a file.", "Give --config the name of a file, such as config.toml.")
    return path.exists() and path.stat().st_size > 0


def write_config(path: Path, config: Config) -> Path | None:
    """Write the config anew. One that was there is first copied to the path that is returned."""
    text = config_text(config)
    backup = None
    if is_written(path):
        names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
        backup = next(name for name in names if not name.exists())
        shutil.copy2(path, backup)
    _write(path, text)
    return backup


def change_config(path: Path, values: dict[str, Any]) -> None:
    """Set keys above the first table, and keep every other line. Their present values must each be on one line."""
    text = read_settings_file(path)
    for key, value in values.items():
        above_tables = re.split(r"(?m)^\s*\[[\w.]+\]", text)[0]
        present = re.search(rf"""(?m)^[ \t]*["']?{key}["']?[ \t]*=.*""", above_tables)
        line = present or re.search(rf"(?m)^# {key} = .*", above_tables)
        setting = f"{key} = {_toml(value)}"
        text = text[: line.start()] + setting + text[line.end() :] if line else f"{setting}\n{text}"
    _write(path, text)


def _write(path: Path, text: str) -> None:
    target = path.resolve()  # Through a link, as into a repository of dotfiles.
    target.parent.mkdir(parents=True, exist_ok=True)
    write_private(target, text.encode())


def config_text(config: Config) -> str:
    """Return the commented template, with each value that is not the default in place of its example."""
    all_values = msgspec.to_builtins(config)
    all_defaults = msgspec.to_builtins(Config())
    table, values, defaults = "", all_values, all_defaults
    lines = []
    for line in Path(__file__).with_name("config.toml").read_text(encoding="utf-8").splitlines():
        header = re.fullmatch(r"\[(\w+)\]", line)
        if header:
            table = header[1]
            values, defaults = all_values[table], all_defaults[table]
        example = re.match(r"# (\w+) = ", line)
        if not example:
            lines.append(line)
        elif table == "sources":  # Its keys are the user's own.
            lines += [f"{_toml(name)} = {_toml(folder)}" for name, folder in values.items()] or [line]
        elif values[example[1]] != defaults[example[1]]:
            lines.append(f"{example[1]} = {_toml(values[example[1]])}")
        else:
            lines.append(line)
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    """Write a number, a text, a boolean or a list as TOML."""
    if isinstance(value, float):
        return repr(value)
    # JSON's strings, lists and booleans are TOML's too, but for this one character.
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    if re.search("[\ud800-\udfff]", text):
        raise UsageError("usage", f"{value!r} is not UTF-8, so TOML cannot hold it.", "Rename it, or link to it.")
    return text
