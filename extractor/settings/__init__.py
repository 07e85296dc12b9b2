"""What the user asked for. Flags beat the environment, which beats the TOML config, which beats the job file."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, tzinfo
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import platformdirs

from extractor.errors import UsageError
from extractor.settings.config import Config, read_config
from extractor.settings.job import Job, read_job
from extractor.settings.times import zone_named
from extractor.transcript.projects import label_of

if TYPE_CHECKING:
    from extractor.transcript.turns import Session

APP = "lesson-extractor"
JOB_FILE = "schedules/lesson-extractor.jsonc"
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY")
URL_VARIABLES = {
    "slack_webhook": "EXTRACTOR_SLACK_WEBHOOK",
    "discord_webhook": "EXTRACTOR_DISCORD_WEBHOOK",
    "ping_url": "EXTRACTOR_PING_URL",
}


class Settings(msgspec.Struct):
    config: Config  # With flags and the environment laid over it, and its paths absolute.
    file: Path  # Where the config is, or would be.
    flags: dict[str, Any]  # What the command line gave, by config key.

    @property
    def state(self) -> Path:
        if self.config.state:
            return Path(self.config.state)
        # macOS has one folder for config, data and state. Clearing the state must not take the notes with it.
        folder = platformdirs.user_state_path(APP)
        return folder / "state" if folder == self.own_notes.parent else folder

    @property
    def own_notes(self) -> Path:
        return platformdirs.user_data_path(APP) / "notes"

    @property
    def zone(self) -> tzinfo | None:
        """None stands for the machine's own zone."""
        return zone_named(self.config.timezone) if self.config.timezone else None

    @property
    def secrets(self) -> list[str]:
        urls = [getattr(self.config.announce, key) for key in URL_VARIABLES]
        return [secret for secret in (*secrets_among(os.environ), *urls, *self.config.secrets) if secret]

    @property
    def judge(self) -> str:
        return auto_judge(os.environ) if self.config.judge == "auto" else self.config.judge

    def uses_model(self) -> bool:
        """Raises UsageError if the chosen judge lacks what it needs."""
        config = self.config
        if self.judge == "anthropic" and not (variable("ANTHROPIC_API_KEY") or variable("ANTHROPIC_AUTH_TOKEN")):
            fix = "Set ANTHROPIC_API_KEY, or choose another judge with `extractor init`."
            raise UsageError("no_key", "The judge `anthropic` needs a key.", fix)
        if self.judge == "openai" and not (
            config.base_url or variable("OPENAI_BASE_URL") or variable("OPENAI_API_KEY")
        ):
            fix = "Set OPENAI_BASE_URL, or `base_url` in the config, for your server; or set OPENAI_API_KEY."
            raise UsageError("no_key", "The judge `openai` needs a server's address or a key.", fix)
        if self.judge == "command" and not any(config.judge_command[:1]):
            fix = 'Set `judge_command` in the config, such as ["llm", "--no-log"].'
            raise UsageError("config", "The judge `command` needs a program to run.", fix)
        return self.judge != "offline"

    def job(self) -> Job:
        beside = self.file.parent / JOB_FILE
        return read_job(Path(self.config.job) if self.config.job else beside if beside.exists() else None)

    def timeout(self, job: Job) -> float:
        return self.config.timeout or job.payload.timeout_seconds

    def model(self, job: Job) -> str:
        return self.config.model or job.payload.model

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, UTC).astimezone(self.zone)

    def day(self, time: float) -> date:
        return self.local(time).date()

    def excludes(self, session: "Session") -> bool:
        names = {session.project, label_of(session.folder) or session.project}  # A list may name a sub-folder.
        return any(is_listed(self.config.exclude_projects, name, session.folder, session.root) for name in names)

    def as_arguments(self, *only: str) -> list[str]:
        """The flags that give another process these settings, or `only` some of them, wherever it starts."""
        arguments = ["--config", str(self.file)] if self.file.exists() else []
        for key in (key for key in self.flags if key in only or not only):
            value = getattr(self.config, key)
            for one in value if isinstance(value, list) else [value]:
                arguments += [f"--{key}", str(one)]
        return arguments


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def auto_judge(variables: Mapping[str, str]) -> str:
    """No other key, token or program is ever used unasked."""
    return "anthropic" if variables.get("ANTHROPIC_API_KEY", "").strip() else "offline"


def secrets_among(variables: Mapping[str, str]) -> list[str]:
    """The keys, and the values of custom headers. A stand-in such as "ollama" or "none" is an ordinary word."""
    values = [variables.get(name, "") for name in KEY_VARIABLES]
    values += [line.partition(":")[2] for line in variables.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()]
    return [value for value in map(str.strip, values) if not re.fullmatch(r"[A-Za-z_/ -]{0,16}|.{0,7}", value)]


def is_listed(patterns: list[str], project: str, *folders: str) -> bool:
    """Whether a list such as `exclude_projects` names this project: by name, wildcard, or a folder that holds it."""
    for pattern in patterns:
        inside = f"{Path(pattern).expanduser()}/*" if pattern.startswith(("/", "~/")) else ""
        holds = inside and any(fnmatchcase(f"{folder}/", inside) for folder in folders)
        if holds or fnmatchcase(project.casefold(), pattern.casefold()):
            return True
    return False


def default_config_file() -> Path:
    return platformdirs.user_config_path(APP) / "config.toml"


def load_settings(file: Path | None, flags: dict[str, Any]) -> Settings:
    """Read the config, which must exist if it is named, and lay the environment and `flags` over it."""
    path = (file or default_config_file()).expanduser().absolute()
    return settings_from(read_config(path) if file or path.exists() else Config(), path, flags)


def settings_from(config: Config, file: Path, flags: dict[str, Any]) -> Settings:
    config = msgspec.structs.replace(config, **flags).with_paths_from(Path())
    for key, name in URL_VARIABLES.items():
        setattr(config.announce, key, variable(name) or getattr(config.announce, key).strip())
    if "timezone" in flags:
        zone_named(config.timezone)
    return Settings(config, file, flags)
