"""Writing the config: `config.toml` beside this module, with the user's values in place of its examples."""

import json
import re
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from extractor.errors import UsageError
from extractor.schedule.installers.steps import Write
from extractor.settings.config import Config, read_settings_file


def is_written(path: Path) -> bool:
    """Whether there is a config that could be lost."""
    if path.exists() and not path.is_file():
        raise UsageError("config", f"{path} is not a file.", "Give --config the name of a file, such as config.toml.")
    return path.exists() and path.stat().st_size > 0


def write_config(path: Path, config: Config) -> Path | None:
    """Write it for the user's eyes only. Whatever was there is first copied to the path that is returned."""
    text = config_text(config)
    backup = None
    if is_written(path):
        backup = next(copy for n in count(1) if not (copy := path.with_name(f"{path.name}.{n}.bak")).exists())
        shutil.copy2(path, backup)
    Write(path.resolve(), text, private=True).carry_out()  # Through a link, as into a repository of dotfiles.
    return backup


def change_config(path: Path, values: dict[str, Any]) -> None:
    """Set keys above the first table, and keep every other line. Their present values must each be on one line."""
    text = read_settings_file(path)
    for key, value in values.items():
        top = re.split(r"(?m)^\s*\[[\w.]+\]", text)[0]
        line = re.search(rf"""(?m)^[ \t]*["']?{key}["']?[ \t]*=.*""", top) or re.search(rf"(?m)^# {key} = .*", top)
        start, end = line.span() if line else (0, 0)
        text = text[:start] + f"{key} = {_toml(value)}" + "\n" * (not line) + text[end:]
    Write(path.resolve(), text, private=True).carry_out()


def config_text(config: Config) -> str:
    values, defaults = msgspec.to_builtins(config), msgspec.to_builtins(Config())
    table, default = values, defaults
    lines = []
    for line in Path(__file__).with_name("config.toml").read_text(encoding="utf-8").splitlines():
        if header := re.fullmatch(r"\[(\w+)\]", line):
            table, default = values[header[1]], defaults[header[1]]
        key = example[1] if (example := re.match(r"# (\w+) = ", line)) else ""
        if key and table is values["sources"]:
            lines += [f"{_toml(name)} = {_toml(path)}" for name, path in table.items()] or [line]
        else:
            lines.append(f"{key} = {_toml(table[key])}" if key and table[key] != default[key] else line)
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    if isinstance(value, float):
        return repr(value)
    # JSON's strings, lists and booleans are TOML's too, but for this one character.
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    if re.search("[\ud800-\udfff]", text):
        raise UsageError("usage", f"{value!r} is not UTF-8, so TOML cannot hold it.", "Rename it, or link to it.")
    return text
