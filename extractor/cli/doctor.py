"""`extractor doctor`."""

from collections import Counter
from pathlib import Path

import click

from extractor.cli import options
from extractor.cli.options import Reply
from extractor.errors import ExtractorError
from extractor.settings import Settings, load_settings
from extractor.setup.checks import Check
from extractor.setup.config_file import config_unread
from extractor.setup.doctor import examine
from extractor.transcript.redaction import always_redact
from extractor.transcript.text import counted


@click.command()
@click.option("--send-test", is_flag=True, help="Post a test to each webhook. One that was dead is then used again.")
@click.option("--try-model", is_flag=True, help="Ask the chosen model one short question, about an invented exchange.")
@options.sources
@options.notes
@options.judging
@options.environment
@options.with_settings(config_unread)
def doctor(unread: Settings, send_test: bool, try_model: bool) -> Reply:
    """Check the config, job, sources, notes, store, timer, heartbeat, judge and channels. Exits 1 on a problem.

    It changes nothing, and calls no model unless asked to.
    """
    named: Path | None = click.get_current_context().params["config"]
    try:
        settings = load_settings(named, unread.flags)
    except ExtractorError as error:
        return _reply([Check("problem", error.message, f"{error.fix} The other checks need the config.", "config")])
    always_redact(settings.secrets)
    return _reply(examine(settings, send_test, try_model))


def _reply(checks: list[Check]) -> Reply:
    counts = Counter(check.status for check in checks)
    lines = []
    for check in checks:
        lines.append(
            f"{check.status.upper() if check.status == 'problem' else check.status:<9}{check.name:<11}{check.message}"
        )
        if check.fix:
            lines.append(f"{'':<20}Fix: {check.fix}")
    problems = counted(counts["problem"], "problem") if counts["problem"] else "No problems"
    lines += ["", f"{problems}, {counted(counts['warning'], 'warning')}."]
    result = {"healthy": not counts["problem"], "problems": counts["problem"], "warnings": counts["warning"]}
    return Reply(result | {"checks": checks}, "\n".join(lines), int(bool(counts["problem"])))
