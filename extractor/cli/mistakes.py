"""`extractor list`, `show` and `dismiss`: look up past mistakes and lessons, or take one back."""

import click
from msgspec.structs import asdict

from extractor import review
from extractor.cli import options
from extractor.cli.options import Reply
from extractor.cli.stored import include_repository_rules, look_up, quoted, read_only, rule_status, transaction_for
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

MOST_LISTED = 20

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
        in_project = of_project(lesson_store, past, project)
        lines = no_such(lesson_store, project)
    wanted_words = " ".join(words).split()
    found = [finding for finding in reversed(in_project) if _mentions(finding, wanted_words)]

    if not limit and not options.wants_json():
        limit = MOST_LISTED
    shown = found[:limit]
    lines += [one_line_on(finding) for finding in shown]
    if len(shown) < len(found):
        lines.append(f"{len(found) - len(shown):,} more; raise --limit to see them.")
    result = {"findings": [finding.as_json() for finding in shown], "total": len(found)}
    return Reply(result, "\n".join(lines) or "No mistake fits.")


def of_project(lesson_store: LessonStore, found: list[Finding], pattern: str | None) -> list[Finding]:
    """Keep the findings of the project that `--project` names, if it names one, and drop those of excluded ones."""
    for finding in found:
        finding.incident.session = lesson_store.projects.place(finding.incident.session)
    identities = {finding.incident.session.identity for finding in found}
    wanted = {identity for identity in identities if lesson_store.is_wanted(lesson_store.project_of(identity), pattern)}
    return [finding for finding in found if finding.incident.session.identity in wanted]


def no_such(lesson_store: LessonStore, pattern: str | None) -> list[str]:
    """Return a line for a `--project` that names nothing, so that a slip is not taken for an empty list."""
    known = [project for project in lesson_store.projects.all() if lesson_store.shows(project)]
    if not pattern or any(lesson_store.is_wanted(project, pattern) for project in known):
        return []
    names = clip(", ".join(sorted({project.name for project in known})), 200)
    return [f"No project fits {pattern!r}. Known: {names or 'none yet'}."]


def _mentions(finding: Finding, words: list[str]) -> bool:
    incident = finding.incident
    said = (quotation.text for quotation in [*incident.evidence, *incident.context])
    return has_words(" ".join([incident.session.project, incident.summary, incident.advice, *said]), words)


def has_words(text: str, words: list[str]) -> bool:
    """Return whether `text` has every one of `words`, as it is spelt or in another form."""
    text = text.casefold()
    return all(word.casefold() in text or (terms(word) and set(terms(word)) <= set(terms(text))) for word in words)


def one_line_on(finding: Finding) -> str:
    """Describe a mistake on one line of a list."""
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
        include_repository_rules(lesson_store)
        found = look_up(lesson_store, id)
        if isinstance(found, Lesson):
            lesson_store.mark_shown([found])
        if isinstance(found, Finding) or not found.rule:
            return Reply(found.as_json(), described(settings, found))
        now = rule_status(lesson_store, found, found.rule)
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
        named = [look_up(lesson_store, id) for id in ids]
    chosen = {found.id: found for found in named}
    for found in chosen.values():  # All of them, or none.
        review.check_can_dismiss(found)
    with transaction_for(settings, chosen.values()) as lesson_store:
        for id in chosen:
            words = review.dismiss(lesson_store, look_up(lesson_store, id))
            results.append(look_up(lesson_store, id).as_json() | {"message": words})
            lesson_store.db.commit()
    return Reply(results[0] | {"dismissed": results}, "\n".join(result["message"] for result in results))


def described(settings: Settings, found: Finding | Lesson, quotes: int = 20) -> str:
    """Describe a mistake or a lesson in full, with at most this many of a lesson's quotations."""
    if isinstance(found, Finding):
        return "\n".join(_finding(settings, found))
    return "\n".join(_lesson(settings, found, quotes))


def _finding(settings: Settings, finding: Finding) -> list[str]:
    incident = finding.incident
    where = f"{incident.session.project} ({incident.session.agent})"
    details = {
        "Lesson": incident.advice or incident.standing_instruction,
        "Note": finding.note,
        "Covered by": finding.entry if finding.status == "documented" else "",
        "Post-mortem": finding.postmortem,
    }
    lines = [f"{finding.id}  {finding.day}  {where}, {incident.severity} severity: {_STATUSES[finding.status]}"]
    lines.append(incident.summary)
    if finding.is_overruled and finding.status == "possible":
        lines.append("The offline judge was sure of this, but the model saw no mistake.")
    lines += [f"{name}: {text}" for name, text in details.items() if text]
    lines += ["Evidence:", *quoted(settings, incident.session.agent, incident.evidence)]
    if incident.context:
        lines += ["Context:", *quoted(settings, incident.session.agent, incident.context)]
    return lines


def _lesson(settings: Settings, lesson: Lesson, quotes: int) -> list[str]:
    lines = [f"{lesson.id}  {lesson.status}, {lesson.severity} severity", lesson.words()]
    lines += remarks.why_held(lesson)
    lines += remarks.replacement_remarks(lesson)
    lines += remarks.written_remarks(lesson)
    lines += remarks.guard_remarks(lesson)
    if lesson.rule:
        lines += [f"{settings.day(change.time)}, {change.what}: {change.text}" for change in lesson.rule.history]
    if lesson.evidence:
        agent = lesson.occurrences[-1].session.agent
        lines += ["Evidence:", *quoted(settings, agent, lesson.evidence[-quotes:])]
    return lines
