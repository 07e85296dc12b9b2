"""`extractor review`."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import click

from extractor.cli import mistakes, options
from extractor.cli.options import Reply, at_terminal, say
from extractor.cli.rules import Prompting, approve_rule
from extractor.cli.stored import look_up, read_only, transaction, transaction_for
from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError, UsageError
from extractor.lessons import decisions
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.notes import matching
from extractor.notes.editor import Editor
from extractor.review import accept as accept_one
from extractor.review import dismiss
from extractor.rules.rulebook import RuleChange
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.store import findings
from extractor.store.findings import Finding
from extractor.transcript.incidents import SEVERITIES
from extractor.transcript.text import counted

KEYS = "[y] yes  [e] edit into a rule  [n] no  [s] skip  [b] back  [r] reject the rest  [q] quit"
MOST_LISTED = 15


@click.command()
@click.option("--accept", multiple=True, metavar="ID", help="Write this mistake, or approve this proposal.")
@click.option("--reject", "--dismiss", multiple=True, metavar="ID", help="Turn this one down.")
@click.option("--reject-rest", is_flag=True, help="Turn down all the others that wait, within the filters.")
@click.option("--list", "only_list", is_flag=True, help="List what is waiting, and ask nothing.")
@mistakes.project
@mistakes.since
@options.notes
@options.timezone
@options.with_settings()
def review(
    settings: Settings,
    accept: tuple[str, ...],
    reject: tuple[str, ...],
    reject_rest: bool,
    only_list: bool,
    project: str | None,
    since: str,
) -> Reply:
    """Settle proposed rules, then possible mistakes: with one key each on a terminal, or by id from a script."""
    start = parse_since(since, settings.zone)
    with read_only(settings) as lesson_store:
        proposals, possible = _waiting(lesson_store, project, start)
        named = [look_up(lesson_store, id).id for id in (*accept, *reject)]
        typo = mistakes.no_such(lesson_store, project)
        if not (named or reject_rest):
            lesson_store.mark_shown(proposals)

    def still_waiting() -> set[str]:
        with read_only(settings) as lesson_store:
            return {each.id for some in _waiting(lesson_store, project, start) for each in some}

    waiting: list[Finding | Lesson] = [*proposals, *possible]
    if named or reject_rest:
        return _settle(
            settings, accept, [*reject, *(each.id for each in waiting if reject_rest and each.id not in named)]
        )
    result = {"possible": [each.as_json() for each in possible], "proposals": [each.as_json() for each in proposals]}
    if not waiting:
        return Reply(result, "\n".join(typo) or "Nothing is waiting for review.")
    if at_terminal() and not (only_list or options.wants_json()):
        return Reply(result, _ask_about(settings, waiting, still_waiting))
    lines = [f"{each.id}  proposed rule: {each.words()}" for each in proposals]
    lines += [mistakes.one_line_on(each) for each in possible[: None if only_list else MOST_LISTED]]
    lines += [f"And {len(waiting) - len(lines):,} more possible mistakes; --list has them all."] * (
        len(waiting) > len(lines)
    )
    return Reply(result, "\n".join([*lines, "", "Settle each with `extractor review --accept ID` or `--reject ID`."]))


def _waiting(lesson_store: LessonStore, project: str | None, since: float) -> tuple[list[Lesson], list[Finding]]:
    """What was told most often comes first, then the gravest and newest. What is written down already is left out."""
    proposals = [
        each for each in lesson_store.for_review() if each.last_told >= since and lesson_store.bears_on(each, project)
    ]
    notebooks = Notebooks(lesson_store.db, lesson_store.settings, Editor())

    def is_recorded(finding: Finding) -> bool:
        with suppress(ExtractorError):
            day = notebooks.day(finding.incident.session.workspace, finding.day)
            return matching.is_recorded(finding.incident, notebooks.read(day))
        return False

    possible = mistakes.of_project(
        lesson_store, findings.with_status(lesson_store.db, "possible", since=since), project
    )
    possible.sort(key=lambda each: (SEVERITIES.index(each.incident.severity), each.incident.time), reverse=True)
    return proposals, [each for each in possible if not is_recorded(each)]


def _settle(settings: Settings, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> Reply:
    with read_only(settings) as lesson_store:
        accepted, rejected = (
            {(found := look_up(lesson_store, id)).id: found for id in ids} for ids in (accept, reject)
        )
    if both := accepted.keys() & rejected.keys():
        raise UsageError("usage", f"{min(both)} is both accepted and rejected.", "Choose one.")
    chosen, lines, settled = accepted | rejected, [], []
    with transaction_for(settings, chosen.values()) as lesson_store:
        for number, id in enumerate(chosen):
            try:
                found = look_up(lesson_store, id)
                if id in accepted:
                    lines.append(accept_one(lesson_store, found))
                else:
                    lines.append(dismiss(lesson_store, found, keep_candidate=True))
            except ExtractorError as error:
                done = f" Settled before {id}: {', '.join([*chosen][:number])}." * bool(number)
                raise type(error)(error.code, error.message, error.fix + done) from error
            settled.append(look_up(lesson_store, id).as_json())
            lesson_store.db.commit()
    return Reply({"settled": settled}, "\n".join(lines) or "Nothing is waiting for review.")


def _ask_about(settings: Settings, waiting: list[Finding | Lesson], still_waiting: Callable[[], set[str]]) -> str:
    place = 0
    while place < len(waiting):
        with read_only(settings) as lesson_store:
            found = look_up(lesson_store, waiting[place].id)
        say(f"\n({place + 1} of {len(waiting)}) {mistakes.described(settings, found, quotes=3)}\n{KEYS}")
        while (key := click.getchar().lower()) not in ("y", "e", "n", "s", "b", "r", "q", ""):
            say(KEYS)
        if key in ("q", ""):
            break
        if key == "r":
            unsettled = still_waiting()
            rest = [each.id for each in waiting[place:] if each.id in unsettled]
            if click.confirm(f"Reject {len(rest):,} for good?"):
                _obey(settings, found, key, rest)
                break
        elif key in "yen":
            _obey(settings, found, key, [found.id])
        place = max(0, place + {"b": -1, "r": 0}.get(key, 1))
    left = len(still_waiting() & {each.id for each in waiting})
    return f"\nSettled {len(waiting) - left}; {counted(left, 'is', 'are')} still waiting."


def _obey(settings: Settings, found: Finding | Lesson, key: str, ids: list[str]) -> None:
    """One that cannot be settled does not end the review."""
    try:
        if isinstance(found, Lesson) and found.rule and key in "en":  # The user has come back to think again.
            with transaction(settings) as lesson_store:
                decisions.undo(lesson_store, Editor(), found)
        if key in "nr":
            reply = _settle(settings, reject=ids)
        elif isinstance(found, Finding) and key == "y":
            reply = _settle(settings, accept=ids)
        else:
            reply = approve_rule(settings, found.id, RuleChange(), Prompting(asks=True), rewords=key == "e")
        say(str(reply.text))
        if isinstance(found, Finding) and key == "e" and reply.result:  # What is worth a rule was a real mistake.
            _obey(settings, found, "y", ids)
    except ExtractorError as error:
        say(str(error))
