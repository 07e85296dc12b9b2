"""Invented histories, put into a store through the store's own functions."""

import random
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count

from extractor.lessons.filing import reminder_of
from extractor.store import database, findings, lessons, reminders, rules, usage
from extractor.transcript.incidents import Evidence, Incident
from extractor.transcript.turns import Session, digest

HOUR, DAY = 3600, 86_400
MONDAY = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
LESSONS = [
    "Use pnpm, not npm, to install packages.",
    "Run the linter and the unit tests before every commit.",
    "Check which database host is set before running a migration.",
    "Keep prices in whole cents, never in floating point.",
    "Ask before deleting a remote branch.",
    "Write customer emails in British spelling.",
]


class History:
    def __init__(self, db, start):
        self.db, self.start, self.numbers, self.lessons = db, start, count(), {}

    def _when(self, day):
        moment = self.start + day * DAY
        return moment, time.strftime("%Y-%m-%d", time.gmtime(moment))

    def exchanges(self, number, day=0, project="bakery", agent="codex"):
        moment, date = self._when(day)
        name = f"e{next(self.numbers)}"
        session = Session(agent, name, "/logs/s.jsonl", project, f"/srv/{project}")
        usage.count(self.db, session, [usage.Counted(digest(name, n), "", moment, date) for n in range(number)])

    def mistake(self, day=0, project="bakery", agent="codex", status="added", lesson="", **details):
        """Returns its lesson's id. Those with the same lesson recur."""
        number, (moment, date) = next(self.numbers), self._when(day)
        path = details.get("path", f"/logs/{number}.jsonl")
        session = Session(agent, details.get("session", f"s{number}"), path, project, f"/srv/{project}")
        said = details.get("said", f"No. {lesson or 'That is wrong.'}")
        evidence = [
            Evidence(path, 12, "user", said, moment, actor=details.get("actor", "")),
            Evidence(path, 14, "assistant", "You're right, my mistake.", moment + 20),
        ]
        judge = details.get("judge", "offline")
        incident = Incident(
            session,
            [digest(self.start, number)],
            evidence,
            [],
            f"User: “{said}”",
            "medium",
            judge,
            standing_instruction=lesson,
        )
        finding = findings.add(self.db, incident, date, [])
        finding.status, finding.postmortem = status, details.get("postmortem", "")
        finding.has_postmortem = bool(finding.postmortem)
        findings.save(self.db, finding)
        if status not in ("added", "documented"):
            return None
        if (key := (project, lesson or number)) not in self.lessons:
            self.lessons[key] = lessons.create(self.db, finding.id, session.identity).id
        reminders.add(self.db, reminder_of(finding))
        reminders.file(self.db, finding.id, self.lessons[key], "words")
        return self.lessons[key]

    def use(self, exchanges, mistakes, day=0, project="bakery", agent="codex", **details):
        self.exchanges(exchanges, day, project, agent)
        for _ in range(mistakes):
            self.mistake(day, project, agent, **details)

    def propose(self, id):
        (record,) = lessons.with_ids(self.db, [id])
        record.state = "proposed"
        lessons.save(self.db, record)

    def approve(self, id, text, day, file="/srv/bakery/AGENTS.md"):
        (record,), (moment, _) = lessons.with_ids(self.db, [id]), self._when(day)
        agents = dict.fromkeys(["claude-code", "codex", "openclaw"], moment)
        files = [rules.RuleFile(file)]
        rules.save(self.db, rules.Rule(id, text, record.project, moment, agents, files=files))

    def runs(self, *hours_ago, complete=True):
        now = time.time()
        for hours in hours_ago:
            usage.add_run(self.db, usage.PastRun(now - hours * HOUR, complete, 0))


@contextmanager
def history(state, start=MONDAY):
    with database.opened(state) as db:
        yield History(db, start)


def busy(state, days, projects):
    """Up to today, with quiet weekends, rules of every outcome, and a laptop that sometimes sleeps."""
    chance = random.Random(1)
    names = ["bakery", "billing-api", "mobile-app", "docs-site", *(f"client-{n}" for n in range(projects))][:projects]
    with history(state, time.time() - days * DAY) as past:
        ids = {}
        for day in range(days):
            for _ in range(1 if day % 7 > 4 else 6):
                project = names[int(projects * chance.random() ** 3)]
                agent = chance.choice(["claude-code", "claude-code", "codex", "openclaw"])
                past.exchanges(chance.randint(3, 18), day, project, agent)
                if chance.random() < 0.8 - 0.4 * day / days:
                    lesson = chance.choice(LESSONS[day > days / 2 :])
                    status = "documented" if chance.random() < 0.3 else "added"
                    postmortem = f"/notes/postmortems/{day}.md" if chance.random() < 0.05 else ""
                    ids[project, lesson] = past.mistake(day, project, agent, status, lesson, postmortem=postmortem)
        for (project, lesson), id in ids.items():
            if project == names[0] and lesson in LESSONS[:3]:
                past.approve(id, lesson, days - 0.5 if lesson == LESSONS[2] else days / 2 + 0.1)
            elif len(reminders.by_lesson(past.db, [id])[id]) > 1:
                past.propose(id)
        for hours in range(0, days * 24, 4):
            if not hours or (chance.random() > 0.03 and not 0.3 < hours / 24 / days < 0.34):
                past.runs(hours, complete=not hours or chance.random() > 0.02)
