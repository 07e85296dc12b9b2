"""The weekly digest for the announce channels."""

import time
from collections import Counter

from extractor.lessons.candidates import Support, supports
from extractor.lessons.tracking import effect_of
from extractor.settings import is_listed
from extractor.settings.times import DAY
from extractor.stages.context import Run
from extractor.store import findings, news
from extractor.store.news import News
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted
from extractor.transcript.turns import Session

WEEK = 7 * DAY


def queue_digest(run: Run) -> None:
    now = time.time()
    if now - (news.last_digest(run.db) or 0) < WEEK:
        return
    news.add_digest(run.db, now)
    for line in _lines(run, now - WEEK):
        run.add_news(News("digest", line))


def _lines(run: Run, since: float) -> list[str]:
    private = run.settings.config.announce.exclude_projects

    def may_tell(session: Session) -> bool:
        return not (run.settings.excludes(session) or is_listed(private, session.project, session.folder))

    def told(found: list[Support]) -> list[Support]:
        return [support for support in found if may_tell(support.best.session)]

    mistakes = findings.with_status(run.db, "added", "documented", since=since)
    week = [each for each in mistakes if may_tell(each.incident.session)]
    documented = sum(each.status == "documented" for each in week)
    projects = Counter(redact(each.incident.session.project) for each in week).most_common(3)
    lines = [f"Last 7 days: {counted(len(week), 'mistake')}, of which {documented} were already in the notes."]
    if projects:
        lines.append(f"Most were in {', '.join(f'{project} ({number})' for project, number in projects)}.")
    if proposed := told(supports(run.db, "proposed")):
        lines.append(f"Waiting for `extractor review`: {counted(len(proposed), 'proposed rule')}.")
    for support in told(supports(run.db, "approved"))[:3]:
        if rule := support.candidate.rule:
            lines.append(f"Rule “{rule.text}” {effect_of(run.db, support, rule)}")
    return lines
