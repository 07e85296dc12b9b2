"""`extractor demo`, which tells the whole story by running the real pipeline on the sessions in `examples/`."""

import json
import shlex
import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from textwrap import fill, indent

import click
from msgspec import Struct

from extractor.agents.hooks import hook_command
from extractor.bundled import bundled
from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.cli.rule_changes import change_rule
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.decisions import approve
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.proposals import rewrite_pending
from extractor.notes.editor import Editor
from extractor.outcome import Outcome
from extractor.report.data import gather
from extractor.report.page import write_page
from extractor.report.terminal import as_text
from extractor.rules.rulebook import RuleChange
from extractor.schedule.supervisor import supervise
from extractor.settings import Settings
from extractor.settings.config import Config
from extractor.store import database, rules
from extractor.store.guards import Guard

FIRST_DAY = "2026-03-02"
APPROVED_ON = datetime(2026, 3, 8, tzinfo=UTC)  # Between the second folder of sessions and the third.

GUARDED_RULE = "Run the tests before you open a pull request."
GUARD = Guard("block", "gh pr create", after_edit=("**",), unless_ran=("pnpm test",))


class Scene(Struct):
    title: str
    text: str


class Demo:
    """Plays the story in `folder`, with no config, key or webhook of the user's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._agents_file = folder / "shop" / "AGENTS.md"
        self.scenes: list[Scene] = []
        self.outcomes: list[Outcome] = []
        logs, notes, state = (str(folder / name) for name in ("logs", "notes", "state"))
        config = Config(logs=[logs], notes=notes, state=state, timezone="UTC", judge="offline")
        self._settings = Settings(config, folder / "config.toml", {"notes": notes})

    def play(self) -> None:
        self._first_day()
        self._that_week()
        self._approve()
        self._guard()
        self._run("3-after-the-rule")
        with database.viewed(self._settings.state) as db:
            report = gather(self._settings, db)
        write_page(report, self.folder / "report.html")
        self._show("A week later, `extractor report` shows whether the rules worked", as_text(report))

    def _first_day(self) -> None:
        note = self.folder / "notes" / f"{FIRST_DAY}.md"
        self._copy(f"notes/{note.name}", note)
        self._show("The day's note, before. The agents made two mistakes, and wrote down one", note)
        outcome = self._run("1-first-day")
        self._show("`extractor run-once` writes in the one that was missed", outcome.announcement)
        self._show("The note, after. The documented mistake was left alone", note)
        self._show("With nothing new, the next run says", self._run().announcement or "NO_REPLY")

    def _that_week(self) -> None:
        outcome = self._run("2-that-week")
        self._show("That week, a mistake and a request come back, and something worse happens", outcome.announcement)
        for postmortem in sorted(self.folder.glob("notes/postmortems/*.md")):
            self._show("A significant failure gets a post-mortem", postmortem)

    def _approve(self) -> None:
        self._copy("AGENTS.example.md", self._agents_file)
        with database.opened(self._settings.state) as db:
            lesson_store = LessonStore.of(db, self._settings)
            proposals = [lesson for lesson in lesson_store.proposals() if lesson.recurs]
            listed = "\n".join(f"{lesson.id}  {lesson.words()}" for lesson in proposals)
            self._show("What you had to say twice is proposed, whether or not it came with a mistake", listed)
            for proposal in proposals:
                rule = approve(lesson_store, Editor(), proposal, RuleChange(file=self._agents_file)).rule
                rule.approved = APPROVED_ON.timestamp()
                rule.agents = dict.fromkeys(rule.agents, rule.approved)
                rules.save(db, rule)
            rewrite_pending(lesson_store, Editor(), str(self.folder / "notes"), None)
        self._show("Say yes to each, and it is added where the agent loads it", self._agents_file)

    def _guard(self) -> None:
        shop = str(self._agents_file.parent)
        change = RuleChange(text=GUARDED_RULE, project=shop, agents=["codex"], file=self._agents_file, guard=GUARD)
        change_rule(self._settings, "add", "", change)
        command = shlex.join(["extractor", "rules", "add", GUARDED_RULE, "--project", ".", *GUARD.arguments])
        self._show("A step of a process gets a guard", f"{command}\n{GUARD.sentence}")
        steps = [
            "The agent edits src/cart.ts: " + self._ask_hook("Edit", file_path="src/cart.ts"),
            "It runs `gh pr create`: " + self._ask_hook("Bash", command="gh pr create"),
            "It runs `pnpm test`: " + self._ask_hook("Bash", command="pnpm test"),
            "It runs `gh pr create` again: " + self._ask_hook("Bash", command="gh pr create"),
        ]
        self._show("The hook stops the agent only while the step is missing", "\n".join(steps))

    def _ask_hook(self, tool: str, **arguments: str) -> str:
        """Start the real hook as an agent would before a tool call, and say what comes of it. Nothing else is run."""
        event = {
            "hook_event_name": "PreToolUse",
            "session_id": "demo",
            "cwd": str(self._agents_file.parent),
            "tool_name": tool,
            "tool_input": arguments,
        }
        hook = ["/bin/sh", "-c", hook_command("codex", self._settings.state)]
        answer = subprocess.run(hook, input=json.dumps(event), capture_output=True, text=True, check=True).stdout
        if not answer:
            return "it goes ahead."
        reason = json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"]
        return "it is stopped.\n" + indent(fill(reason, 100), "  ")

    def _run(self, sessions: str = "") -> Outcome:
        """Add one folder of example sessions to the logs, and do a run."""
        for log in sorted(bundled(f"examples/sessions/{sessions}").glob("*.jsonl")):
            self._copy(f"sessions/{sessions}/{log.name}", self.folder / "logs" / log.name)
        since = None if self.outcomes else 0.0  # The examples are older than a first run would read.
        outcome = supervise(self._settings, since, False, lambda _: None)
        if outcome.warnings:
            warning = outcome.warnings[0]
            raise ExtractorError.of(warning)
        self.outcomes.append(outcome)
        return outcome

    def _copy(self, example: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundled(f"examples/{example}"), target)

    def _show(self, title: str, what: str | Path) -> None:
        text = what.read_text(encoding="utf-8").rstrip() if isinstance(what, Path) else what
        self.scenes.append(Scene(title, text))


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
    result = {"folder": folder, "report": folder / "report.html", "findings": findings, "scenes": story.scenes}
    return Reply(result, tell)
