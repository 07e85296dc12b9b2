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
from msgspec.structs import replace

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
    """The config, with the flags and the environment laid over it."""

    config: Config  # Its paths are absolute.
    file: Path  # Where the config is, or would be.
    flags: dict[str, Any]  # What the command line gave, by config key.

    @property
    def state(self) -> Path:
        """The folder for the store, the heartbeat and the log."""
        if self.config.state:
            return Path(self.config.state)
        # macOS has one folder for config, data and state. Clearing the state must not take the notes with it.
        folder = platformdirs.user_state_path(APP)
        return folder / "state" if folder == self.own_notes.parent else folder

    @property
    def own_notes(self) -> Path:
        """The folder for notes when the user names none."""
        return platformdirs.user_data_path(APP) / "notes"

    @property
    def zone(self) -> tzinfo | None:
        """The zone in which days are counted. None stands for the machine's own."""
        return zone_named(self.config.timezone) if self.config.timezone else None

    @property
    def secrets(self) -> list[str]:
        """The exact strings to mask, on top of those that are recognised."""
        urls = [getattr(self.config.announce, key) for key in URL_VARIABLES]
        return [secret for secret in (*secrets_among(os.environ), *urls, *self.config.secrets) if secret]

    @property
    def judge(self) -> str:
        """The judge, with `auto` resolved. No key, token or program but Anthropic's API key is ever used unasked."""
        if self.config.judge != "auto":
            return self.config.judge
        return "anthropic" if variable("ANTHROPIC_API_KEY") else "offline"

    def job(self) -> Job:
        """Read the job file that the config names, or else the one beside the config, or else the default."""
        if self.config.job:
            return read_job(Path(self.config.job))
        beside = self.file.parent / JOB_FILE
        return read_job(beside if beside.exists() else None)

    def timeout(self, job: Job) -> float:
        return self.config.timeout or job.payload.timeout_seconds

    def model(self, job: Job) -> str:
        return self.config.model or job.payload.model

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, UTC).astimezone(self.zone)

    def day(self, time: float) -> date:
        return self.local(time).date()

    def excludes(self, session: "Session") -> bool:
        """Tell whether `exclude_projects` names the session's project, or the sub-folder that it ran in."""
        names = {session.project, label_of(session.folder) or session.project}
        return any(is_listed(self.config.exclude_projects, name, session.folder, session.root) for name in names)

    def with_values(self, **values: Any) -> "Settings":
        """Return a copy in which these config keys have other values."""
        return replace(self, config=replace(self.config, **values))

    def as_arguments(self, *only: str) -> list[str]:
        """Return the flags that give another process these settings, or `only` some of them, wherever it starts."""
        arguments = ["--config", str(self.file)] if self.file.exists() else []
        for key in self.flags:
            if only and key not in only:
                continue
            setting = getattr(self.config, key)
            values = setting if isinstance(setting, list) else [setting]
            for value in values:
                arguments += [f"--{key}", str(value)]
        return arguments


def variable(name: str) -> str:
    """Return an environment variable, or nothing."""
    return os.environ.get(name, "").strip()


def secrets_among(variables: Mapping[str, str]) -> list[str]:
    """Return the keys and the values of custom headers, but for a stand-in word such as "ollama" or "none"."""
    values = [variables.get(name, "") for name in KEY_VARIABLES]
    values += [line.partition(":")[2] for line in variables.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()]
    return [value for value in map(str.strip, values) if not re.fullmatch(r"[A-Za-z_/ -]{0,16}|.{0,7}", value)]


def is_listed(patterns: list[str], project: str, *folders: str) -> bool:
    """Tell whether a list such as `exclude_projects` names a project: by name, wildcard, or a folder that holds it."""
    for pattern in patterns:
        if fnmatchcase(project.casefold(), pattern.casefold()):
            return True
        if pattern.startswith(("/", "~/")):
            inside = f"{Path(pattern).expanduser()}/*"
            if any(fnmatchcase(f"{folder}/", inside) for folder in folders):
                return True
    return False


def default_config_file() -> Path:
    return platformdirs.user_config_path(APP) / "config.toml"


def load_settings(file: Path | None, flags: dict[str, Any]) -> Settings:
    """Read the config, which must exist if it is named, and lay the environment and `flags` over it."""
    path = _config_path(file)
    config = read_config(path) if file or path.exists() else Config()
    return settings_from(config, path, flags)


def settings_without_config(file: Path | None, flags: dict[str, Any]) -> Settings:
    """Return the defaults under the flags, for the commands that have to work when the config is broken or gone."""
    return settings_from(Config(), _config_path(file), flags)


def settings_from(config: Config, file: Path, flags: dict[str, Any]) -> Settings:
    """Lay the environment and `flags` over a copy of the config."""
    config = replace(config, **flags).with_paths_from(Path())
    urls = {key: variable(name) or getattr(config.announce, key).strip() for key, name in URL_VARIABLES.items()}
    config.announce = replace(config.announce, **urls)
    if "timezone" in flags:
        zone_named(config.timezone)  # Raises UsageError.
    return Settings(config, file, flags)


def _config_path(file: Path | None) -> Path:
    return (file or default_config_file()).expanduser().absolute()
