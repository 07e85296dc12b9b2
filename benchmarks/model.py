"""Measure every prompt with a stand-in model that never sees the labels.

    python -m benchmarks.model WORK judge SET [--part 1/3]
    python -m benchmarks.model WORK lessons HISTORY [--steps 12]
    python -m benchmarks.model WORK crosscheck CASES/crosscheck.jsonl
    python -m benchmarks.model WORK learn SET [--part 1/20]
    python -m benchmarks.model WORK cost HISTORY

Each runs the real command against a loopback server. Requests with no answer yet go to WORK/todo.txt. Have any model
answer them in WORK/answers*.jsonl, as {"id": …, "answer": {…}} a line, and run it again until none is left: an answer
can lead to a new request.

`judge` leaves WORK/set and WORK/result.json for `score.py WORK/set --findings`. `lessons` leaves `rules list --json`
in WORK/rules, for `score_lessons.py --rules`, and the notes in WORK/notes; `--steps` feeds it the sessions in that
many runs. `cost` takes 10 s over each answer, and makes up those that WORK lacks. WORK holds real transcripts, so
keep it out of the project.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import date, timedelta
from hashlib import sha256
from pathlib import Path

from extractor.sources.agents import read_log
from extractor.sources.logs import Source
from extractor.sources.walk import find_logs
from tests.servers import Claude, field_of, message

TURNS = {"request": "user", "action": "assistant", "user": "user", "assistant": "assistant"}
# The command, but believing any model. It would otherwise stop at the empty answers that stand for missing ones.
BELIEVING = """
from extractor.cli import main
from extractor.stages.track_record import TrackRecord
TrackRecord.fault = lambda _: ""
main()
"""


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def write_rows(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


class Replay(Claude):
    def __init__(self, work, delay):
        super().__init__()
        self.known = {row["id"]: row["answer"] for path in sorted(work.glob("answers*.jsonl")) for row in rows(path)}
        self.todo, self.delay, self.awaited = defaultdict(dict), delay, None

    def answer(self, request):
        system, prompt, kind = request.body["system"], request.body["messages"][0]["content"], field_of(request)
        id = sha256(f"{system}\n{prompt}".encode()).hexdigest()[:8]
        # What is asked after a missing answer would change with it, unless it is of the same kind and not a filing.
        if id not in self.known and (not self.awaited or self.awaited == kind != "groups"):
            self.awaited = kind
            self.todo[system, json.dumps(request.body["output_config"]["format"]["schema"])][id] = prompt
        time.sleep(self.delay)
        return message(self.known.get(id) or (made_up(kind, prompt) if self.delay else {kind: []}), input_tokens=0)


def made_up(kind, prompt):
    """A reminder in every third turn, no two of which are filed together: more work than real answers make."""
    turns = re.findall(r'^(\d+) user "(.{0,90})', prompt, re.MULTILINE)
    return {kind: [], "reminders": [{"evidence": [int(number)], "guidance": text} for number, text in turns[::3]]}


@contextmanager
def replaying(work, delay=0):
    """Gives a function that runs the command. The requests that it made are saved, and those with no answer listed."""
    with Replay(work, delay) as server, tempfile.TemporaryDirectory() as home:
        config = Path(home, "config.toml")
        config.write_text(f"timezone = 'UTC'\ntimeout = {300 if delay else 3600}\n[claude]\ndaily_cap_usd = 1000\n")

        def command(*arguments, program=("-c", BELIEVING)):
            line = [sys.executable, *program, *arguments, "--json", "--config", config]
            return subprocess.run(line, env=server.env | {"HOME": home}, stdout=subprocess.PIPE, check=True).stdout

        yield command, server
    write_rows(work / "requests.jsonl", (request.body for request in server.requests))
    with (work / "todo.txt").open("w", encoding="utf-8") as todo:
        for (system, schema), prompts in server.todo.items():
            todo.write(f"======== SYSTEM PROMPT for the requests below\n{system}\n\nAnswer schema: {schema}\n\n")
            todo.writelines(f"==== REQUEST {id}\n{prompt}\n\n" for id, prompt in prompts.items())
    print(f"{len(server.requests)} requests, {sum(map(len, server.todo.values()))} to answer")


def run(work, *arguments):
    with replaying(work) as (command, _):
        (work / "result.json").write_bytes(output := command(*arguments, "--since", "all"))
    return json.loads(output)["result"]


def human_turns(history):
    """The times of each log's human turns, by their keys."""
    return {
        log.path: {turn.key: turn.time for batch in read_log(log) for turn in batch.turns if turn.role == "user"}
        for log in find_logs(Source("local", history))
    }


def lessons(work, history, arguments):
    shutil.rmtree(work / "notes", ignore_errors=True)
    job = ["run-once", "--notes", work / "notes", "--since", "all"]
    with replaying(work) as (command, _):
        if arguments.steps > 1:
            command(*job, "--logs", history, "--dry-run")  # The judge's answers are kept, and only filing differs.
            turns = human_turns(history)
            paths = sorted(turns, key=lambda path: min(turns[path].values(), default=0))
            size = -(-len(paths) // arguments.steps)
            for start in range(0, len(paths), size):
                command(*job, *(f"--logs={path}" for path in paths[start : start + size]))
        else:
            (work / "result.json").write_bytes(command(*job, "--logs", history))
        (work / "rules").mkdir(exist_ok=True)
        (work / "rules" / f"{history.name}.json").write_bytes(command("rules", "list"))


def cost(work, history, _):
    exchanges = len({key for turns in human_turns(history).values() for key in turns})
    with replaying(work, delay=10) as (command, server):
        began = time.monotonic()
        result = json.loads(command("run-once", "--logs", history, "--since", "all"))["result"]
        seconds = time.monotonic() - began
    characters = sum(int(request.headers["Content-Length"]) for request in server.requests)
    print(f"{exchanges} exchanges, {dict(Counter(map(field_of, server.requests)))}")
    print(f"{characters / exchanges:.0f} bytes of request an exchange, {seconds:.0f} s, warnings: {result['warnings']}")


def copy_part(source, part, target):
    """Every n-th session of a labelled set, as a set of its own."""
    number, count = map(int, part.split("/"))
    labels = rows(source / "labels.jsonl")
    chosen = sorted({row["path"] for row in labels})[number - 1 :: count]
    shutil.rmtree(target, ignore_errors=True)
    for path in chosen:
        (target / "sessions" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / "sessions" / path, target / "sessions" / path)
    write_rows(target / "labels.jsonl", kept := [row for row in labels if row["path"] in chosen])
    print(f"{len(chosen)} sessions, {len(kept)} exchanges")
    return target / "sessions"


def judge(work, source, arguments):
    with replaying(work) as (command, server):
        logs = copy_part(source, arguments.part, work / "set")
        job = ["run-once", "--dry-run", "--logs", logs, "--since", "all"]
        result = command(*job, "--state", tempfile.mkdtemp(dir=work / "set"))
        if server.awaited != "incidents":  # All is answered, so the real command can judge the model too.
            result = command(*job, program=("-m", "extractor"))
            server.todo.clear()  # Filing changes no finding.
        (work / "result.json").write_bytes(result)


def learn(work, source, arguments):
    result = run(work, "learn", "batch", "--count", "1000", "--logs", copy_part(source, arguments.part, work / "set"))
    print(result["distribution"])
    for learning in result["learnings"]:
        print(f"[{learning['type']}] {learning['generalisation']}\n    {learning['observation']}")


def crosscheck(work, source, _):
    cases = {str(date(2024, 1, 1) + timedelta(number)): case for number, case in enumerate(rows(source))}
    (work / "notes").mkdir(parents=True, exist_ok=True)
    for day, case in cases.items():
        said = [(role, case[name]) for name, role in TURNS.items() if case[name]]
        turns = ({"time": f"{day}T12:0{n}:00Z", "role": role, "text": text} for n, (role, text) in enumerate(said))
        write_rows(work / "logs" / f"{day}.jsonl", turns)
        note = "".join(["## Mistakes\n", *(f"- {entry}\n" for entry in case["entries"])])
        (work / "notes" / f"{day}.md").write_text(note, encoding="utf-8")
    result = run(work, "run-once", "--dry-run", "--logs", work / "logs", "--notes", work / "notes")
    found = {finding["day"]: finding["status"] for finding in reversed(result["findings"])}
    for documented in (True, False):
        statuses = [found.get(day, "not found") for day, case in cases.items() if case["documented"] == documented]
        print("documented:" if documented else "undocumented:", {each: statuses.count(each) for each in set(statuses)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("what", choices=["judge", "lessons", "crosscheck", "learn", "cost"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--part", default="1/1", help="every n-th session, starting from the first number")
    parser.add_argument("--steps", type=int, default=1, help="in how many runs the history is read")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    globals()[arguments.what](arguments.work.absolute(), arguments.source.resolve(), arguments)
