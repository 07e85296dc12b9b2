"""`extractor demo`."""

import tempfile
from pathlib import Path
from textwrap import indent

import click

from extractor.cli import options
from extractor.cli.replies import Reply, say
from extractor.demo import Demo
from extractor.errors import UsageError


@click.command()
@click.option(
    "--folder", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Work in this new, empty folder."
)
@options.as_json
@options.replying
def demo(folder: Path | None) -> Reply:
    """Run the real pipeline on invented sessions, in a temporary folder. It touches nothing of yours."""
    folder = (folder or Path(tempfile.mkdtemp(prefix="lesson-demo-"))).absolute()
    if folder.exists() and any(folder.iterdir()):
        raise UsageError("usage", f"{folder} is not empty.", "Name a new folder, or leave --folder out.")
    story = Demo(folder)
    story.play()

    def tell() -> None:
        for number, scene in enumerate(story.scenes, 1):
            click.secho(f"{number}. {scene.title}:\n", bold=True)
            say(indent(scene.text.replace(f"{folder}/", ""), "    ") + "\n")
        say(f"All of it is in {folder}; open report.html in a browser.\nTo use your own logs, run `extractor init`.")

    findings = [finding for outcome in story.outcomes for finding in outcome.findings]
    return Reply(
        {"folder": folder, "report": folder / "report.html", "findings": findings, "scenes": story.scenes}, tell
    )
