"""`extractor health`."""

import os
from pathlib import Path

import click

from extractor.announce.channels import configured
from extractor.cli import options
from extractor.cli.options import Reply
from extractor.errors import ExtractorError, UsageError
from extractor.schedule import alerts
from extractor.schedule.alerts import salvaged
from extractor.schedule.health import Health, check
from extractor.schedule.installers.install import read_variables
from extractor.settings import Settings, load_settings
from extractor.settings.times import parse_duration
from extractor.setup.config_file import config_unread
from extractor.transcript.redaction import always_redact


@click.command()
@click.option("--max-age", metavar="D", help="Critical if the last success is older, as in 8h. Default: two intervals.")
@click.option("--alert", is_flag=True, help="Also tell Slack and Discord when things break or recover.")
@click.option("--environment", "private", metavar="FILE", help="Take variables from this JSON file, as install writes.")
@options.job
@options.with_settings(config_unread)
def health(unread: Settings, max_age: str | None, alert: bool, private: str | None) -> Reply:
    """Say in one line whether the job is working. Exits 0 for OK, 1 warning, 2 critical, 3 unknown."""
    seconds = None if max_age is None else parse_duration(max_age)
    named = click.get_current_context().params["config"]
    try:
        settings = _load(named, private, unread)
    except ExtractorError as error:
        # Whatever is broken here stops every run, so it must not stop the alert too.
        if alert:
            error.fix += f" {_alert(salvaged(config_unread(named, unread.flags)), Health.unknown(error))[1]}"
        raise
    verdict, beat = check(settings.state, seconds)
    results, said = _alert(settings, verdict) if alert else ({}, "")
    result = {
        "status": verdict.level.name.lower(),
        "exit_code": verdict.level,
        "message": " ".join(verdict.reasons),
        "reasons": verdict.reasons,
        "last_success": beat and beat.last_success,
        "alerts": results,
        "delivered": set(results.values()) == {alerts.SENT} if results else None,
    }
    return Reply(result, f"{verdict} {said}".strip(), verdict.level)


def _load(file: Path | None, private: str | None, unread: Settings) -> Settings:
    """All that a run reads before it writes a heartbeat."""
    variables = read_variables(Path(private)) if private else {}
    if variables is None:
        raise UsageError("config", f"{private} is missing or damaged.", "Run `extractor install` again.")
    os.environ.update(variables)
    settings = load_settings(file, unread.flags)
    always_redact(settings.secrets)
    settings.job()
    return settings


def _alert(settings: Settings, verdict: Health) -> tuple[dict[str, str], str]:
    """How it went for each channel, and the same in words."""
    results = alerts.alert(settings, verdict)
    said = " ".join(f"Alert sent to {name}." if how == alerts.SENT else how for name, how in results.items())
    return results, said or (alerts.NONE_DUE if configured(settings) else "No webhook is set, so nobody is alerted.")
