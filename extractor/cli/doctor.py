"""`extractor doctor`."""

from collections import Counter

import click

from extractor.cli import options
from extractor.cli.options import Reply
from extractor.errors import ExtractorError
from extractor.settings import Settings
from extractor.setup.checks import Check
from extractor.setup.doctor import run_checks
from extractor.transcript.text import counted


@click.command()
@click.option("--send-test", is_flag=True, help="Post a test to each webhook. One that was dead is then used again.")
@click.option("--try-model", is_flag=True, help="Set the chosen model a short exam, on invented exchanges.")
@options.sources
@options.notes
@options.judging
@options.environment
@options.with_settings_or_error
def doctor(settings: Settings, error: ExtractorError | None, send_test: bool, try_model: bool) -> Reply:
    """Check the config, job, sources, notes, store, timer, heartbeat, judge and channels. Exits 1 on a problem.

    It changes nothing, and calls no model unless asked to.
    """
    if error:
        return _reply([Check("problem", error.message, f"{error.fix} The other checks need the config.", "config")])
    return _reply(run_checks(settings, send_test, try_model))


def _reply(checks: list[Check]) -> Reply:
    """List the checks in columns, each with its fix, and sum them up."""
    lines = []
    for check in checks:
        status = "PROBLEM" if check.status == "problem" else check.status
        lines.append(f"{status:<9}{check.name:<11}{check.message}")
        if check.fix:
            lines.append(f"{'':<20}Fix: {check.fix}")
    counts = Counter(check.status for check in checks)
    problems, warnings = counts["problem"], counts["warning"]
    verdict = counted(problems, "problem") if problems else "No problems"
    lines += ["", f"{verdict}, {counted(warnings, 'warning')}."]
    result = {"healthy": not problems, "problems": problems, "warnings": warnings, "checks": checks}
    return Reply(result, "\n".join(lines), 1 if problems else 0)
