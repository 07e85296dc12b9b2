"""`extractor connect`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from extractor.agents.connect import HOOKS, SettingsChange, carry_out, connected, plan_connecting, plan_disconnecting
from extractor.agents.hook_check import check_hook, note_connected, note_disconnected
from extractor.agents.known import AGENTS, agents_here
from extractor.agents.skill import SkillChange, plan_install, plan_removal
from extractor.cli import options
from extractor.cli.options import Reply, at_terminal, say
from extractor.errors import ExtractorError, UsageError, explained
from extractor.notes.errors import NoteError
from extractor.settings import Settings

CONNECTABLE = [name for name, agent in AGENTS.items() if agent.hooks or agent.skills]


class Connecting:
    """Connects several agents, or disconnects them. One whose settings fail does not hold up the others."""

    def __init__(self, names: Sequence[str], state: Path, *, remove: bool, config: Path | None = None) -> None:
        self.names = names
        self.state = state
        self.remove = remove
        self.changes: list[SettingsChange] = []
        self.skills: dict[str, SkillChange] = {}
        self.failures: dict[str, ExtractorError] = {}
        self.skill_faults: list[str] = []
        for name in names:
            with self._noting_failure(name):
                if name in HOOKS:
                    self.changes.append(plan_disconnecting(name) if remove else plan_connecting(name, self.state))
                self._plan_skill(name, config)

    def _plan_skill(self, name: str, config: Path | None) -> None:
        try:
            if self.remove:
                staying = [other for other in HOOKS if other not in self.names and _may_be_connected(other)]
                change = plan_removal(name, staying)
            else:
                change = plan_install(name, config, self.state)
        except ExtractorError as error:  # The user has a skill of that name. The hooks are still of use.
            self.skill_faults.append(str(error))
            return
        if change:
            self.skills[name] = change

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except NoteError as error:  # Settings are written as notes are, but the advice for a note does not fit.
            fix = "Check that path and its permissions, and run this again."
            self.failures[name] = ExtractorError(error.code, error.message, fix)
        except (ExtractorError, OSError) as error:
            self.failures[name] = explained(error)

    @property
    def due(self) -> list[SettingsChange]:
        """The changes to settings that change something, and have not failed."""
        return [change for change in self.changes if change.new != change.old and change.agent not in self.failures]

    @property
    def changed_agents(self) -> list[str]:
        changed = {change.agent for change in self.due}
        # Several agents share one copy of the skill, also those that were never connected.
        shared = [self.skills[name].folder for name in changed if self.remove and name in self.skills]
        changed |= {name for name, change in self.skills.items() if change.folder not in shared}
        return [name for name in self.names if name in changed and name not in self.failures]

    def preview(self) -> str:
        skills = dict.fromkeys(change.description for change in self.skills.values())
        return "\n".join([*(change.diff for change in self.due), *skills])

    def carry_out(self) -> None:
        """Make the changes. The skill comes last and goes first, so that a folder made for the hooks can go too."""
        if self.remove:
            self._change_skills()
        note = note_disconnected if self.remove else note_connected
        for change in self.changes:
            with self._noting_failure(change.agent):
                if change.new != change.old:
                    carry_out(change)
                note(self.state, change.agent)
        if not self.remove:
            self._change_skills()

    def _change_skills(self) -> None:
        for name, change in self.skills.items():
            if name not in self.failures:
                with self._noting_failure(name):
                    change.carry_out()

    def notices(self) -> list[str]:
        """Say what the user still has to do before each agent runs the hook."""
        if self.remove:
            return []
        notices = list(dict.fromkeys(self.skill_faults))
        for change in self.changes:
            how_to_trust = HOOKS[change.agent].how_to_trust
            fault = check_hook(change.agent, self.state, [], [])
            if how_to_trust and change in self.due:
                notices.append(how_to_trust)
            if fault and fault.kind in ("unreadable", "off", "untrusted") and fault.fix not in notices:
                notices.append(str(fault))
        return notices

    def outcome(self) -> str:
        changed = ", ".join(self.changed_agents)
        if self.remove:
            return f"Took our hooks and skill out of {changed}." if changed else "No hook of ours was taken out."
        if changed:
            return (
                f"Connected {changed}, from the next session on. There, say “review lessons” to settle proposals.\n"
                "`extractor connect --remove` undoes it."
            )
        unchanged = ", ".join(name for name in self.names if name not in self.failures)
        return f"Connected already: {unchanged}." if unchanged else ""

    def raise_failures(self, outcome: str) -> None:
        """Raise one error that names each agent that failed, and says what became of the others."""
        if not self.failures:
            return
        verb = "disconnected" if self.remove else "connected"
        sentences = [f"{name} was not {verb}: {error.message}" for name, error in self.failures.items()]
        fixes = dict.fromkeys(error.fix for error in self.failures.values())
        first = next(iter(self.failures.values()))
        raise ExtractorError(first.code, " ".join([*sentences, outcome]).strip(), " ".join(fixes))


@click.command()
@click.argument(
    "agents", nargs=-1, metavar="[AGENT]...", type=click.Choice([*CONNECTABLE, "claude"], case_sensitive=False)
)
@click.option("--print", "--dry-run", "dry_run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Take our hooks and the skill out.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@options.with_settings()
def connect(settings: Settings, agents: tuple[str, ...], dry_run: bool, remove: bool, yes: bool) -> Reply:
    """Give these agents our hooks and the skill review-lessons; by default, all that are here.

    The hooks let a guard stop the agent, give a session the rules that its folder lacks, and tell you when a proposal
    waits. With the skill, you settle it there.
    """
    connecting = Connecting(_chosen(agents, remove), settings.state, remove=remove, config=settings.file)
    if connecting.changed_agents and not options.wants_json():
        say(connecting.preview())
    if connecting.changed_agents and not (dry_run or yes):
        _ask()
    if not dry_run:
        connecting.carry_out()

    outcome = "Nothing was changed." if dry_run and connecting.changed_agents else connecting.outcome()
    notices = connecting.notices()
    connecting.raise_failures(" ".join([outcome, *notices]))
    rows = [{"agent": change.agent, "path": change.path, "diff": change.diff} for change in connecting.changes]
    skills = [{"agent": name, "path": change.folder} for name, change in connecting.skills.items()]
    result = {"agents": rows, "skills": skills, "dry_run": dry_run, "remove": remove, "notices": notices}
    return Reply(result, "\n".join([outcome, *notices]))


def _chosen(agents: Sequence[str], remove: bool) -> list[str]:
    if agents:
        return list(dict.fromkeys("claude-code" if name == "claude" else name for name in agents))
    if remove:
        return CONNECTABLE
    names = [name for name in agents_here(None) if name in CONNECTABLE]
    if not names:
        message = f"None of these agents was found: {', '.join(CONNECTABLE)}."
        raise ExtractorError("no_agent", message, "Name one, as in `extractor connect codex`.")
    return names


def _may_be_connected(agent: str) -> bool:
    try:
        return bool(connected(agent))
    except (ExtractorError, OSError):
        return True


def _ask() -> None:
    if options.wants_json() or not at_terminal():
        raise UsageError("usage", "There is no terminal to ask on, so nothing was changed.", "Add --yes.")
    if not click.confirm("Make these changes?", default=False):
        raise ExtractorError("declined", "Nothing was changed.", "Run this again when you are ready.")


def remove_hooks(state: Path, dry_run: bool) -> list[str]:
    """Take our hooks and the skill out of every agent, and say what was done or would be."""
    connecting = Connecting(CONNECTABLE, state, remove=True)
    if not dry_run:
        connecting.carry_out()
    took = "Would take" if dry_run else "Took"
    done = [f"{took} our hooks out of {change.path}." for change in connecting.due]
    folders = {change.folder for name, change in connecting.skills.items() if name not in connecting.failures}
    done += [f"{took} our skill out of {folder.parent}." for folder in sorted(folders)]
    return done + [f"Any hook of ours stays in {name}. {error}" for name, error in connecting.failures.items()]
