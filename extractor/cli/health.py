"""`extractor health`."""

import click

from extractor.announce.channels import configured
from extractor.cli import options
from extractor.cli.options import Reply
from extractor.errors import ExtractorError
from extractor.schedule import alerts
from extractor.schedule.health import Health, check, with_hooks_checked
from extractor.settings import Settings
from extractor.settings.times import parse_duration


@click.command()
@click.option("--max-age", metavar="D", help="Critical if the last success is older, as in 8h. Default: two intervals.")
@click.option("--alert", is_flag=True, help="Also tell Slack and Discord when things break or recover.")
@options.environment
@options.job
@options.with_settings_or_error
def health(settings: Settings, error: ExtractorError | None, max_age: str | None, alert: bool) -> Reply:
    """Say in one line whether the job is working. Exits 0 for OK, 1 warning, 2 critical, 3 unknown."""
    seconds = None if max_age is None else parse_duration(max_age)
    if error:
        settings = alerts.salvaged(settings)
    error = error or _fault_in_job_file(settings)
    if error:
        # Whatever is broken here stops every run, so it must not stop the alert too.
        if alert:
            results = alerts.alert(settings, Health.unknown(error))
            raise ExtractorError(error.code, error.message, f"{error.fix} {_in_words(settings, results)}")
        raise error

    verdict, beat = check(settings.state, seconds)
    results = alerts.alert(settings, verdict) if alert else {}
    verdict = with_hooks_checked(verdict, settings.state)
    text = f"{verdict} {_in_words(settings, results)}" if alert else str(verdict)
    result = {
        "status": verdict.level.name.lower(),
        "exit_code": verdict.level,
        "message": " ".join(verdict.reasons),
        "reasons": verdict.reasons,
        "text": text,
        "last_success": beat and beat.last_success,
        "alerts": results,
        "delivered": set(results.values()) == {alerts.SENT} if results else None,
    }
    return Reply(result, text, verdict.level)


def _fault_in_job_file(settings: Settings) -> ExtractorError | None:
    try:
        settings.job()
    except ExtractorError as error:
        return error
    return None


def _in_words(settings: Settings, results: dict[str, str]) -> str:
    """Say how the alert went for each channel."""
    if not configured(settings):
        return "No webhook is set, so nobody is alerted."
    if not results:
        return "No alert was due."
    return " ".join(f"Alert sent to {name}." if how == alerts.SENT else how for name, how in results.items())
