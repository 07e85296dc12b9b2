"""`extractor rules`."""

from pathlib import Path

import click

from extractor.cli import options
from extractor.cli.replies import Reply, at_terminal, say
from extractor.cli.stored import editing, look_up_candidate, rehearsing
from extractor.lessons import rules as rule_files
from extractor.lessons import settling
from extractor.lessons.candidates import LACKS, Support, supports
from extractor.lessons.tracking import effect_of
from extractor.settings import Settings
from extractor.store import database
from extractor.store.candidates import Rule, State

_HEADINGS: dict[State, str] = {
    "proposed": "Proposed (`extractor rules approve ID`, or `reject ID`)",
    "approved": "Approved",
    "open": "Held back",
    "stated": "Not proposed, because the agent's rules file says it already",
    "rejected": "Rejected",
}


@click.group()
def rules() -> None:
    """List, approve, reject or undo proposed rules."""


@rules.command("list")
@options.notes
@options.with_settings()
def list_rules(settings: Settings) -> Reply:
    """List proposals, rules with their effect, and held-back candidates with what each lacks."""
    rows, lines = [], []
    with database.viewed(settings.state) as db:
        for state, heading in _HEADINGS.items():
            found = supports(db, state)
            lines += ["", f"{heading}:"] * bool(found)
            for support in found:
                effect = effect_of(db, support, rule) if (rule := support.candidate.rule) else None
                rows.append(support.as_json() | {"effect": effect})
                lacks = [f"Lacks {LACKS[need]}." for need in support.lacks if state == "open"]
                remarks = [str(effect)] if effect else lacks
                lines += [f"  {support.id}  {support.words()}", *(" " * 12 + each for each in remarks)]
    nothing = "No proposals yet. One appears when a mistake recurs, or after one severe correction."
    return Reply({"rules": rows}, "\n".join(lines[1:]) or nothing)


@rules.command()
@click.argument("id")
@click.option("--text", metavar="WORDS", help="Word the rule yourself.")
@click.option("--file", type=click.Path(dir_okay=False, path_type=Path), help="Add it to this file.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, even on a terminal.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@options.notes
@options.with_settings()
def approve(settings: Settings, id: str, text: str | None, file: Path | None, yes: bool, dry_run: bool) -> Reply:
    """Add a proposal to the file that its agent loads. On a terminal you can reword it, and see the diff first."""
    asks = at_terminal() and not (yes or dry_run or options.wants_json())
    return approve_rule(settings, id, text, file, asks=asks, dry_run=dry_run)


def approve_rule(
    settings: Settings, id: str, text: str | None = None, file: Path | None = None, *, asks: bool, dry_run: bool = False
) -> Reply:
    # No lock is held while a person thinks, since that would turn scheduled runs away.
    support, rule, diff = _rehearse(settings, id, text, file)
    if asks:
        if text is None and (reworded := click.prompt("Wording", default=rule.text)) != rule.text:
            support, rule, diff = _rehearse(settings, id, reworded, file)
        say(diff)
        if not click.confirm("Add it?", default=True):
            return Reply(None, "Nothing was written.")
    words = "Dry run: nothing was written."
    if not dry_run:
        with editing(settings) as run:
            words = settling.approve(run, support := look_up_candidate(run.db, id), rule)
    return Reply(
        support.as_json() | {"diff": diff, "dry_run": dry_run}, words if asks else f"{diff}\n\n{words}".strip()
    )


def _rehearse(settings: Settings, id: str, text: str | None, file: Path | None) -> tuple[Support, Rule, str]:
    with rehearsing(settings) as run:
        support = look_up_candidate(run.db, id)
        rule_files.approve(run.editor, support, rule := rule_files.draft(support, text, file))
        return support, rule, run.editor.diff()


@rules.command()
@click.argument("id")
@options.notes
@options.with_settings()
def reject(settings: Settings, id: str) -> Reply:
    """Turn a proposal down for good."""
    with editing(settings) as run:
        words = settling.reject(run, support := look_up_candidate(run.db, id))
    return Reply(support.as_json(), words)


@rules.command()
@click.argument("id")
@options.notes
@options.with_settings()
def undo(settings: Settings, id: str) -> Reply:
    """Take an approved rule out of its file, unless its line was edited."""
    with editing(settings) as run:
        words = settling.undo(run, support := look_up_candidate(run.db, id))
    return Reply(support.as_json(), words)
