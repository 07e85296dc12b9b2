"""How grouping and `extractor report` grow with the number of incidents.

    python benchmarks/report.py [SMALL LARGE]

Fills a store for each size through the product's own functions, then times the command on it. Exits 1 if anything
grows faster than n log n by more than timing noise explains.
"""

import math
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate, product
from pathlib import Path

from extractor.lessons.filing import file_and_vet, reminder_of
from extractor.lessons.lesson_store import LessonStore
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.settings.config import Config
from extractor.store import database, findings, lessons, reminders, rules, usage
from extractor.transcript.incidents import Evidence, Incident
from extractor.transcript.turns import Session, digest

YEAR = 365 * 86_400
EXCHANGES_EACH = 10
PROJECTS = 40
NOISE = 1.25
WORDS = ["".join(letters) + "k" for letters in product("bdfgklmnprtv", "aiou", "bdfgklmnprtv", "aiou")]
FREQUENCIES = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def incidents(db, number, start):
    """A year of them: a third repeat an earlier one, and a few projects and words are far commoner than the rest."""
    chance = random.Random(1)
    earlier = []
    for n in range(number):
        if earlier and chance.random() < 1 / 3:
            project, subject = chance.choice(earlier)
        else:
            project = f"project-{int(PROJECTS * chance.random() ** 3)}"
            subject = " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=7))
        earlier.append((project, subject))
        moment = start + YEAR * n / number
        day = time.strftime("%Y-%m-%d", time.gmtime(moment))
        session = Session(chance.choice(["claude-code", "codex", "openclaw"]), f"s{n}", f"/logs/{n}.jsonl", project)
        usage.count(db, session, [usage.Counted(digest(n, line), "", moment, day) for line in range(EXCHANGES_EACH)])
        evidence = [
            Evidence(session.path, 1, "user", f"No, that's wrong: {subject}.", moment),
            Evidence(session.path, 2, "assistant", f"You're right. I forgot to {subject}.", moment + 9),
        ]
        incident = Incident(session, [digest(n, 1)], evidence, [], evidence[0].text, "medium", "offline")
        finding = findings.add(db, incident, day, [])
        finding.status = "documented" if chance.random() < 0.2 else "added"
        finding.has_postmortem = chance.random() < 0.02
        findings.save(db, finding)
        yield finding


def fill(state, number):
    """Return the seconds that grouping took. Rules grow with the store: one for each 500 incidents."""
    start = time.time() - YEAR
    with database.opened(state) as db:
        found = list(incidents(db, number, start))
        began = time.process_time()
        lesson_store = LessonStore.of(db, Settings(Config(), state, {}))
        for finding in found:
            reminders.add(db, reminder_of(finding))
        file_and_vet(lesson_store, None, Reporter())
        seconds = time.process_time() - began
        for place, lesson in enumerate(lesson_store.notable()):
            lesson.record.state = "proposed"
            lessons.save(db, lesson.record)
            if place < number // 500:
                since = start + YEAR / 2
                rules.save(db, rules.Rule(lesson.id, lesson.text, lesson.project.root, since, {"codex": since}))
        for moment in range(int(start), int(start + YEAR), 4 * 3600):
            usage.add_run(db, usage.PastRun(moment, True, 0))
    return seconds


def timed(home, *arguments):
    """The least processor time of three runs."""
    command = [sys.executable, "-m", "extractor", "report", "--state", home, *arguments]
    seconds = []
    for _ in range(3):
        began = sum(os.times()[2:4])
        subprocess.run(command, env={"HOME": str(home)}, stdout=subprocess.DEVNULL, check=True)
        seconds.append(sum(os.times()[2:4]) - began)
    return min(seconds)


def measure(number):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        page = home / "report.html"
        seconds = {
            "grouping": fill(home, number),
            "report": timed(home),
            "report --json": timed(home, "--json"),
            "report --html": timed(home, "--html", page),
        }
        print(f"{number:,} incidents: a page of {page.stat().st_size / 1000:.0f} kB")
    return seconds


def main(small=5_000, large=50_000):
    allowed = large * math.log(large) / (small * math.log(small))
    before, after = measure(small), measure(large)
    print(f"\nProcessor seconds {small:>8,} {large:>8,}   growth (n log n: {allowed:.1f})")
    for name in before:
        print(f"{name:<17} {before[name]:8.2f} {after[name]:8.2f} {after[name] / before[name]:8.1f}")
    return any(after[name] / before[name] > NOISE * allowed for name in before)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
