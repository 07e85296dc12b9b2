"""`extractor list`, `show` and `dismiss`."""

import click
from msgspec.structs import asdict

from extractor import review
from extractor.cli import options
from extractor.cli.options import Reply
from extractor.cli.stored import look_up, quoted, read_only, standing, transaction_for
from extractor.lessons import remarks
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.store import findings
from extractor.store.findings import Finding
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import clip
from extractor.wording.words import terms

_STATUSES = {
    "possible": "a possible mistake, waiting for `extractor review`",
    "new": "waiting to be written",
    "writing": "waiting to be written",
    "added": "written to the note",
    "documented": "already in the note",
    "dismissed": "dismissed",
}

project = click.option("--project", metavar="P", help="Only this project: a name, a wildcard or a folder.")
since = click.option("--since", default="all", metavar="WHEN", help="Only this span: 4h, 14d, 2026-12-01 or all.")


@click.command("list")
@click.argument("words", nargs=-1)
@project
@since
@click.option("--limit", type=click.IntRange(1), metavar="N", help="How many to show. Default: 20, or all in JSON.")
@options.notes
@options.timezone
@options.with_settings()
def list_mistakes(
    settings: Settings, words: tuple[str, ...], project: str | None, since: str, limit: int | None
) -> Reply:
    """List past mistakes, newest first, or search them for WORDS."""
    with read_only(settings) as lesson_store:
        past = findings.with_status(lesson_store.db, "added", "documented", since=parse_since(since, settings.zone))
        found = [
            each for each in of_project(lesson_store, past[::-1], project) if _mentions(each, " ".join(words).split())
        ]
        typo = no_such(lesson_store, project)
    shown = found[: limit or (None if options.wants_json() else 20)]
    lines = [*typo, *map(one_line_on, shown)]
    lines += [f"{len(found) - len(shown):,} more; raise --limit to see them."] * (len(found) > len(shown))
    return Reply(
        {"findings": [each.as_json() for each in shown], "total": len(found)}, "\n".join(lines) or "No mistake fits."
    )


def of_project(lesson_store: LessonStore, some: list[Finding], pattern: str | None) -> list[Finding]:
    """Those of the project that `--project` names, if it names one, and none of an excluded one."""
    for each in some:
        each.incident.session = lesson_store.projects.place(each.incident.session)
    homes = {each.incident.session.identity for each in some}
    wanted = {identity for identity in homes if lesson_store.is_wanted(lesson_store.project_of(identity), pattern)}
    return [each for each in some if each.incident.session.identity in wanted]


def no_such(lesson_store: LessonStore, pattern: str | None) -> list[str]:
    """A line for a `--project` that names nothing, so that a slip is not taken for an empty list."""
    known = [each for each in lesson_store.projects.all() if lesson_store.shows(each)]
    if not pattern or any(lesson_store.is_wanted(each, pattern) for each in known):
        return []
    names = clip(", ".join(sorted({each.name for each in known})), 200)
    return [f"No project fits {pattern!r}. Known: {names or 'none yet'}."]


def _mentions(finding: Finding, words: list[str]) -> bool:
    incident = finding.incident
    said = (one.text for one in [*incident.evidence, *incident.context])
    return has_words(" ".join([incident.session.project, incident.summary, incident.advice, *said]), words)


def has_words(text: str, words: list[str]) -> bool:
    """Tell whether `text` has every one of `words`, as it is spelt or in another form."""
    text = text.casefold()
    return all(word.casefold() in text or (terms(word) and set(terms(word)) <= set(terms(text))) for word in words)


def one_line_on(finding: Finding) -> str:
    incident = finding.incident
    return f"{finding.id}  {finding.day} {incident.session.project}: {clip(redact_known(incident.summary), 200)}"


@click.command()
@click.argument("id")
@options.notes
@options.timezone
@options.with_settings()
def show(settings: Settings, id: str) -> Reply:
    """Show the evidence for an entry, a possible mistake, a lesson or a rule. It outlasts the log."""
    with read_only(settings) as lesson_store:
        found = look_up(lesson_store, id)
        if isinstance(found, Lesson):
            lesson_store.mark_shown([found])
        if isinstance(found, Finding) or not found.rule:
            return Reply(found.as_json(), described(settings, found))
        now = standing(lesson_store, found, found.rule)
    found.rule.text = now.text
    return Reply(found.as_json() | asdict(now), "\n".join([described(settings, found), *now.remarks, str(now.effect)]))


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.notes
@options.with_settings()
def dismiss(settings: Settings, ids: tuple[str, ...]) -> Reply:
    """Take back entries that are no real mistakes, or reject proposals. Only our own unedited lines are removed."""
    results = []
    with read_only(settings) as lesson_store:
        chosen = {(found := look_up(lesson_store, id)).id: found for id in ids}
    for found in chosen.values():  # All of them, or none.
        review.check_can_dismiss(found)
    with transaction_for(settings, chosen.values()) as lesson_store:
        for id in chosen:
            words = review.dismiss(lesson_store, look_up(lesson_store, id))
            results.append(look_up(lesson_store, id).as_json() | {"message": words})
            lesson_store.db.commit()
    return Reply(results[0] | {"dismissed": results}, "\n".join(each["message"] for each in results))


def described(settings: Settings, found: Finding | Lesson, quotes: int = 20) -> str:
    return "\n".join(_finding(settings, found) if isinstance(found, Finding) else _lesson(settings, found, quotes))


def _finding(settings: Settings, finding: Finding) -> list[str]:
    incident = finding.incident
    where = f"{incident.session.project} ({incident.session.agent})"
    details = {
        "Lesson": incident.advice or incident.standing_instruction,
        "Note": finding.note,
        "Covered by": finding.entry if finding.status == "documented" else "",
        "Post-mortem": finding.postmortem,
    }
    return [
        f"{finding.id}  {finding.day}  {where}, {incident.severity} severity: {_STATUSES[finding.status]}",
        incident.summary,
        *(f"{name}: {text}" for name, text in details.items() if text),
        "Evidence:",
        *quoted(settings, incident.session.agent, incident.evidence),
        *(["Context:", *quoted(settings, incident.session.agent, incident.context)] if incident.context else []),
    ]


def _lesson(settings: Settings, lesson: Lesson, quotes: int) -> list[str]:
    history = lesson.rule.history if lesson.rule else []
    agent = lesson.occurrences[-1].session.agent if lesson.occurrences else ""
    return [
        f"{lesson.id}  {lesson.status}, {lesson.severity} severity",
        lesson.words(),
        *remarks.why_held(lesson),
        *remarks.replacement_remarks(lesson),
        *remarks.written_remarks(lesson),
        *remarks.guard_remarks(lesson),
        *(f"{settings.day(change.time)}, {change.what}: {change.text}" for change in history),
        *(["Evidence:", *quoted(settings, agent, lesson.evidence[-quotes:])] if lesson.evidence else []),
    ]
