"""Measure the guards that a model suggests: how many repeats they come before, and how often they are in the way.

    python -m benchmarks.guards WORK SET [--verbose]

SET holds sessions/<history>/ and lessons.jsonl. For WORK, see stand_in.py. The model gets the vetting prompt with each
repeated lesson's labelled wording and its first two tellings. Its ideas are replayed on the sessions up to the second
telling, as a run would, and the guard that is chosen then counts from that moment on.

A *repeat* is the first telling in each later session. It is *preceded* if the guard stopped the agent earlier in that
session, which does not show that the repeat would have been prevented. A stop is *idle* in a session where the lesson
did not come up: the agent may have kept the rule anyway, or broken it unseen.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.stand_in import StandIn, rows
from extractor.judges.model.condense import packed
from extractor.judges.model.questions import verdicts_on
from extractor.lessons.guard_suggestions import LATEST_SESSIONS, best_guard
from extractor.lessons.vetting import MOST_CHARS, case_text
from extractor.rules.replay import PastSession, replay
from extractor.sources.agents import read_log
from extractor.sources.logs import Source
from extractor.sources.walk import find_logs
from extractor.transcript.incidents import Reminder, quote
from extractor.transcript.text import counted


class History:
    """One person's sessions, by the names of their logs."""

    def __init__(self, folder):
        self.turns = {}
        self.sessions = {}
        for log in find_logs(Source(folder.name, folder)):
            batches = list(read_log(log))
            name = Path(log.path).name
            self.turns[name] = [turn for batch in batches for turn in batch.turns]
            self.sessions[name] = PastSession(batches[-1].session, self.turns[name])

    def tellings(self, lesson):
        """Return a labelled lesson's tellings, oldest first."""
        found = []
        for exchange in lesson["exchanges"]:
            name = Path(exchange["path"]).name
            turn = next(turn for turn in self.turns[name] if turn.line >= exchange["start"])
            session = self.sessions[name].session
            found.append(Reminder(id="", session=session, time=turn.time, evidence=[quote(session, turn)]))
        return sorted(found, key=lambda telling: telling.time)

    def session_of(self, telling):
        return self.sessions[Path(telling.session.path).name]

    def known_at(self, tellings):
        """Return what a run would replay at the last of these tellings, cut off at that moment."""
        now = tellings[-1].time
        begun = [name for name, turns in self.turns.items() if turns and turns[0].time <= now]
        latest = sorted(begun, key=lambda name: self.turns[name][0].time)[-LATEST_SESSIONS:]
        names = {*latest, *(Path(telling.session.path).name for telling in tellings)}
        return [self._until(name, now) for name in sorted(names)]

    def _until(self, name, now):
        turns = [turn for turn in self.turns[name] if turn.time <= now]
        is_over = len(turns) == len(self.turns[name])
        return self.sessions[name] if is_over else PastSession(self.sessions[name].session, turns)


def ideas_for(model, history, lessons):
    """Return the model's ideas for guards, by the lesson's id."""
    cases = []
    for lesson in lessons:
        early = history.tellings(lesson)[:2]
        frequency = f"Told 2 times in {counted(len({telling.session.id for telling in early}), 'session')}."
        cases.append((lesson["id"], case_text(lesson["rule"], frequency, early, history.session_of)))
    ideas = {}
    for lot in packed(cases, lambda case: len(case[1]), MOST_CHARS):
        for verdict in verdicts_on(model, [text for _, text in lot]):
            ideas |= {lot[number - 1][0]: verdict.guards for number in verdict.items}
    return ideas


def score(guard, history, tellings):
    """Count what a guard would have done from the second telling on."""
    stops = replay(guard, history.sessions.values(), since=tellings[1].time).stops if guard else []
    told_in = {telling.session.path for telling in tellings}
    counts = Counter({"lessons": 1, "guards": int(bool(guard))})
    counts["idle stops"] = sum(stop.path not in told_in for stop in stops)
    seen = {telling.session.path for telling in tellings[:2]}
    for telling in tellings[2:]:
        is_preceded = any(stop.path == telling.session.path and stop.time < telling.time for stop in stops)
        counts["later tellings"] += 1
        counts["later tellings preceded"] += is_preceded
        if telling.session.path not in seen:
            seen.add(telling.session.path)
            counts["repeats"] += 1
            counts["repeats preceded"] += is_preceded
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("set", type=Path)
    parser.add_argument("--verbose", action="store_true", help="show each guard with its lesson")
    given = parser.parse_args()

    model = StandIn(given.work)
    repeated = [row for row in rows(given.set / "lessons.jsonl") if row["class"] == "repeated"]
    totals = Counter()
    for name in sorted({row["history"] for row in repeated}):
        history = History(given.set / "sessions" / name)
        lessons = [row for row in repeated if row["history"] == name]
        ideas = ideas_for(model, history, lessons)
        for lesson in lessons:
            tellings = history.tellings(lesson)
            suggestion = None
            if ideas.get(lesson["id"]):
                suggestion = best_guard(ideas[lesson["id"]], tellings[:2], history.known_at(tellings[:2]))
            counts = score(suggestion and suggestion.guard, history, tellings)
            totals.update(counts)
            if given.verbose and suggestion:
                print(f"{lesson['id']}: {lesson['rule']}\n  {suggestion.guard.text}\n  {dict(counts)}")

    missing = model.write_todo()
    print(f"{missing} requests to answer" if missing else json.dumps(totals, indent=1))


if __name__ == "__main__":
    main()
