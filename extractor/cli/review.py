"""`extractor review`: lists what waits for the user, or settles it by id or on a terminal."""

import click

from extractor.cli import mistakes, options
from extractor.cli.options import Reply, at_terminal
from extractor.cli.review_dialog import ask_about
from extractor.cli.review_queue import NOTHING_WAITS, ReviewQueue, settle_ids
from extractor.cli.stored import look_up, read_only
from extractor.lessons.lesson import Lesson
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.store.findings import Finding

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
    queue = ReviewQueue(settings, project, parse_since(since, settings.zone))
    if accept or reject or reject_rest:
        rest = _all_but(queue, [*accept, *reject]) if reject_rest else []
        return settle_ids(settings, accept, [*reject, *rest])

    asks = at_terminal() and not (only_list or options.wants_json())
    with read_only(settings) as lesson_store:
        proposals = queue.proposals(lesson_store)
        possible = queue.possible_mistakes(lesson_store)
        unknown_project = mistakes.no_such(lesson_store, project)
        if not asks:
            lesson_store.mark_shown(proposals)
    result = {
        "possible": [finding.as_json() for finding in possible],
        "proposals": [lesson.as_json() for lesson in proposals],
    }
    if not proposals and not possible:
        return Reply(result, "\n".join(unknown_project) or NOTHING_WAITS)
    if asks:
        return Reply(result, ask_about(queue, [found.id for found in proposals] + [found.id for found in possible]))
    return Reply(result, _listing(proposals, possible, len(possible) if only_list else MOST_LISTED))


def _all_but(queue: ReviewQueue, ids: list[str]) -> list[str]:
    """Return the ids of all that waits, apart from these, which may be shortened."""
    with read_only(queue.settings) as lesson_store:
        named = {look_up(lesson_store, id).id for id in ids}
    return [id for id in queue.ids() if id not in named]


def _listing(proposals: list[Lesson], possible: list[Finding], most_possible: int) -> str:
    lines = [f"{lesson.id}  proposed rule: {lesson.words()}" for lesson in proposals]
    lines += [mistakes.one_line_on(finding) for finding in possible[:most_possible]]
    if len(possible) > most_possible:
        lines.append(f"And {len(possible) - most_possible:,} more possible mistakes; --list has them all.")
    lines += ["", "Settle each with `extractor review --accept ID` or `--reject ID`."]
    return "\n".join(lines)
