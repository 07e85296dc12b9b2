"""The TOML config: its keys, their defaults, and errors that name the file and the key."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, field

from extractor.errors import UsageError
from extractor.settings.times import zone_named

JudgeName = Literal["auto", "offline", "anthropic", "openai", "claude-cli", "codex-cli", "command"]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Phrases = list[Annotated[str, Meta(pattern=r"\S")]]

MAX_BYTES = 1 << 20
_KINDS = {
    "str": "text in quotes",
    "int": "a number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


class Offline(Struct):
    """The table [offline]."""

    strict: bool = False
    phrases: Phrases = []
    silence: Phrases = []


class Claude(Struct):
    """The table [claude]."""

    daily_cap_usd: Annotated[float, Meta(ge=0)] = 1.0


class Announce(Struct):
    """The table [announce]."""

    slack_webhook: str = ""
    discord_webhook: str = ""
    ping_url: str = ""
    exclude_projects: Phrases = []
    weekly_digest: bool = False
    entries: bool = True
    in_agent: bool = True


class Rules(Struct):
    """The table [rules]."""

    write_directly: bool = False


class Config(Struct):
    """Every key with its default. `setup/config.toml` explains them to the user."""

    logs: Phrases = []
    notes: str = ""
    state: str = ""
    job: str = ""
    timezone: str = ""
    judge: JudgeName = "auto"
    model: str = ""
    base_url: str = ""
    judge_command: list[str] = []
    login_gateway: str = ""
    context_tokens: Annotated[int, Meta(ge=2048)] | None = None
    daily_cap_tokens: Annotated[int, Meta(ge=0)] = 1_000_000
    timeout: Seconds | None = None
    exclude_projects: Phrases = []
    trusted_senders: Phrases = []
    agent_names: Phrases = []
    secrets: Phrases = []
    sources: dict[str, str] = {}
    offline: Offline = field(default_factory=Offline)
    claude: Claude = field(default_factory=Claude)
    announce: Announce = field(default_factory=Announce)
    rules: Rules = field(default_factory=Rules)

    def with_paths_from(self, base: Path) -> "Config":
        """Return a copy whose paths are absolute. A relative one starts from `base`."""

        def absolute(path: str) -> str:
            # Not `resolve`: users know a folder by the name that they gave, even when it is a link.
            return path and os.path.normpath(base.absolute() / os.path.expanduser(path))  # noqa: PTH111

        command = list(self.judge_command)
        if command and "/" in command[0]:  # A bare name is looked up on PATH.
            command[0] = absolute(command[0])
        return msgspec.structs.replace(
            self,
            logs=[absolute(path) for path in self.logs],
            notes=absolute(self.notes),
            state=absolute(self.state),
            job=absolute(self.job),
            judge_command=command,
            sources={name: absolute(path) for name, path in self.sources.items()},
        )


def read_settings_file(path: Path) -> str:
    """Return the text of a small UTF-8 file. Raises UsageError."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        fix = "Check the path and its permissions. `extractor init` writes a config."
        raise UsageError("config", f"Cannot read {path}: {error.strerror}.", fix) from error
    except UnicodeError as error:
        raise UsageError("config", f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    if len(text) > MAX_BYTES:
        raise UsageError("config", f"{path} is larger than 1 MB.", "Check that this is the right file.")
    return text


def read_config(path: Path) -> Config:
    """Read and check a config. Raises UsageError, which names all that is wrong with it."""
    import tomllib

    try:
        table = tomllib.loads(read_settings_file(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fix = "Mend that line. Text goes in quotes, and a path with backslashes in single quotes."
        raise UsageError("config", f"{path} is not valid TOML: {error}.", fix) from error
    if isinstance(table.get("logs"), str):
        table["logs"] = [table["logs"]]
    problems = _problems(table, Config)
    if problems:
        message = f"{path}: {'; '.join(problems)}."
        raise UsageError("config", message, "Mend the file; docs/configuration.md lists every key.")
    return msgspec.convert(table, Config).with_paths_from(path.parent)


def _problems(table: dict[str, Any], shape: type[Struct], prefix: str = "") -> list[str]:
    """List everything that is wrong with a table, so that one edit can mend it all."""
    known = shape.__annotations__
    problems = []
    for key, value in table.items():
        if key not in known:
            problems.append(f"`{prefix}{key}` is not a known key{_hint(key, list(known))}")
        elif isinstance(value, dict) and isinstance(known[key], msgspec.StructMeta):
            problems += _problems(value, known[key], f"{key}.")
        else:
            problem = _problem(key, value, known[key])
            if problem:
                problems.append(f"`{prefix}{key}`: {problem}")
    return problems


def _problem(key: str, value: Any, kind: Any) -> str:
    """Say what is wrong with one value, or nothing."""
    try:
        msgspec.convert(value, kind)
        if key == "timezone" and value:
            zone_named(value)
    except msgspec.ValidationError as error:
        if get_origin(kind) is Literal:
            return f"{value!r} is not one of {', '.join(get_args(kind))}"
        return in_plain_words(str(error).partition(" - at `")[0])
    except UsageError as error:
        return error.message.rstrip(".")
    escapes = msgspec.json.encode(value).replace(b"\\\\", b"")  # As JSON, so that lists and tables are covered too.
    return "it holds a NUL character" if b"\\u0000" in escapes else ""


def in_plain_words(problem: str) -> str:
    """Reword msgspec's complaint without Python's names for things."""
    problem = problem.replace(r"`str` matching regex '\\S'", "text that is not blank").replace(" | null`", "`")
    return re.sub(r"`(\w+)`", lambda match: _KINDS.get(match[1], match[0]), problem[0].lower() + problem[1:])


def _hint(key: str, known: list[str]) -> str:
    """Suggest what was meant by an unknown key."""
    from difflib import get_close_matches

    if key in Config.__struct_fields__:
        return " (it belongs above the first [table])"
    for table, shape in Config.__annotations__.items():
        if key in getattr(shape, "__struct_fields__", ()):
            return f" (it belongs under [{table}])"
    close = get_close_matches(key.lower(), known, n=1)
    return f" (did you mean `{close[0]}`?)" if close else ""
