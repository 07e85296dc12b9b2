"""`extractor health`."""

from pathlib import Path
from typing import Any

import click

from extractor.cli import options
from extractor.cli.replies import Reply
from extractor.errors import ExtractorError
from extractor.schedule.health import Health, Level, check
from extractor.settings import Settings, default_config_file, load_settings, settings_from
from extractor.settings.config import Config
from extractor.settings.times import parse_duration


def _load(file: Path | None, flags: dict[str, Any]) -> Settings:
    """A broken config stops every run, so the channels that the environment names must still hear of it."""
    try:
        return load_settings(file, flags)
    except ExtractorError as error:
        if click.get_current_context().params["alert"]:
            _alert(settings_from(Config(), file or default_config_file(), flags), Health(Level.UNKNOWN, [str(error)]))
        raise


@click.command()
@click.option("--max-age", metavar="D", help="Critical if the last success is older, as in 8h. Default: two intervals.")
@click.option("--alert", is_flag=True, help="Also tell Slack and Discord when things break or recover.")
@options.environment
@options.with_settings(_load)
def health(settings: Settings, max_age: str | None, alert: bool) -> Reply:
    """Say in one line whether the job is working. Exits 0 for OK, 1 warning, 2 critical, 3 unknown."""
    seconds = None if max_age is None else parse_duration(max_age)
    try:
        verdict, beat = check(settings.state, seconds)
    except ExtractorError as error:
        verdict, beat = Health(Level.UNKNOWN, [str(error)]), None
    result = {
        "status": verdict.level.name.lower(),
        "exit_code": verdict.level,
        "message": " ".join(verdict.reasons),
        "reasons": verdict.reasons,
        "last_success": beat and beat.last_success,
        "alerts": _alert(settings, verdict) if alert else {},
    }
    return Reply(result, str(verdict), verdict.level)


def _alert(settings: Settings, verdict: Health) -> dict[str, str]:
    from extractor.schedule.alerts import alert

    return alert(settings, verdict)
