"""`extractor serve`."""

import time

import click

from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.models import require_judge
from extractor.schedule.daemon import Daemon
from extractor.settings import Settings


@click.command()
@options.sources
@options.notes
@options.judging
@options.environment
@options.with_settings()
def serve(settings: Settings) -> Reply:
    """Run the job on its schedule until SIGTERM or Ctrl-C. An overdue run starts at once."""
    as_json = options.wants_json()

    def report(text: str) -> None:
        if text:
            say(f"[{settings.local(time.time()):%Y-%m-%d %H:%M:%S}] {text}", err=as_json)

    require_judge(settings)  # Better refused now than at every run.
    daemon = Daemon(settings, report)
    daemon.serve()
    return Reply({"runs": daemon.runs}, "Stopped.")
