"""What the user asked for. Flags beat the environment, which beats the TOML config, which beats the job file."""

import os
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

if TYPE_CHECKING:
    from extractor.transcript.turns import Session

APP = "lesson-extractor"
JOB_FILE = "schedules/lesson-extractor.jsonc"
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
    def api_key(self) -> str:
        return os.environ.get("ANTHROPIC_API_KEY", "").strip()

    @property
    def secrets(self) -> list[str]:
        urls = [getattr(self.config.announce, key) for key in URL_VARIABLES]
        return [secret for secret in (self.api_key, *urls, *self.config.secrets) if secret]

    def uses_claude(self) -> bool:
        if self.config.judge == "anthropic" and not self.api_key:
            fix = "Set ANTHROPIC_API_KEY, or use --judge offline."
            raise UsageError("no_key", "The Claude judge needs a key.", fix)
        return self.config.judge != "offline" and bool(self.api_key)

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
        return is_listed(self.config.exclude_projects, session.project, session.folder, session.root)

    def as_arguments(self, *only: str) -> list[str]:
        """The flags that give another process these settings, or `only` some of them, wherever it starts."""
        arguments = ["--config", str(self.file)] if self.file.exists() else []
        for key in (key for key in self.flags if key in only or not only):
            value = getattr(self.config, key)
            for one in value if isinstance(value, list) else [value]:
                arguments += [f"--{key}", str(one)]
        return arguments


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
    for key, variable in URL_VARIABLES.items():
        setattr(config.announce, key, os.environ.get(variable, "").strip() or getattr(config.announce, key).strip())
    if "timezone" in flags:
        zone_named(config.timezone)
    return Settings(config, file, flags)
