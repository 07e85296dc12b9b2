"""Measure the Claude prompts with a stand-in model that never sees the labels.

    python -m benchmarks.claude WORK judge SET [--part 1/3]
    python -m benchmarks.claude WORK crosscheck CASES/crosscheck.jsonl
    python -m benchmarks.claude WORK learn SET [--part 1/20]

Each runs the real command against a loopback server. Requests with no answer yet go to WORK/todo.txt. Have any model
answer them in WORK/answers*.jsonl, as {"id": …, "answer": {…}} a line, and run it again until none is left: an answer
can lead to a new request. `judge` leaves WORK/set and WORK/result.json for `score.py WORK/set --findings`.
WORK holds real transcripts, so keep it out of the project.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from datetime import date, timedelta
from hashlib import sha256
from pathlib import Path

from tests.servers import Claude, field_of, message

TURNS = {"request": "user", "action": "assistant", "user": "user", "assistant": "assistant"}


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def write_rows(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


class Replay(Claude):
    def __init__(self, work):
        super().__init__()
        self.known = {row["id"]: row["answer"] for path in sorted(work.glob("answers*.jsonl")) for row in rows(path)}
        self.todo = defaultdict(dict)

    def answer(self, request):
        system, prompt = request.body["system"], request.body["messages"][0]["content"]
        id = sha256(f"{system}\n{prompt}".encode()).hexdigest()[:8]
        if id not in self.known:
            self.todo[system, json.dumps(request.body["output_config"]["format"]["schema"])][id] = prompt
        return message(self.known.get(id, {field_of(request): []}), input_tokens=0)


def run(work, *arguments):
    """The command's result. The requests that it made are saved, and those with no answer listed."""
    with Replay(work) as server, tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "extractor", *arguments, "--since", "all", "--timezone", "UTC", "--json"]
        config = Path(home, "config.toml")
        config.write_text("timeout = 3600\n[claude]\ndaily_cap_usd = 1000\n")
        env = server.env | {"HOME": home}
        output = subprocess.run([*command, "--config", config], env=env, stdout=subprocess.PIPE, check=True).stdout
    (work / "result.json").write_bytes(output)
    write_rows(work / "requests.jsonl", (request.body for request in server.requests))
    with (work / "todo.txt").open("w", encoding="utf-8") as todo:
        for (system, schema), prompts in server.todo.items():
            todo.write(f"======== SYSTEM PROMPT for the requests below\n{system}\n\nAnswer schema: {schema}\n\n")
            todo.writelines(f"==== REQUEST {id}\n{prompt}\n\n" for id, prompt in prompts.items())
    print(f"{len(server.requests)} requests, {sum(map(len, server.todo.values()))} with no answer")
    return json.loads(output)["result"]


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


def judge(work, source, part):
    run(work, "run-once", "--dry-run", "--logs", copy_part(source, part, work / "set"))


def learn(work, source, part):
    result = run(work, "learn", "batch", "--count", "1000", "--logs", copy_part(source, part, work / "set"))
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
    parser.add_argument("what", choices=["judge", "crosscheck", "learn"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--part", default="1/1", help="every n-th session, starting from the first number")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    globals()[arguments.what](arguments.work.absolute(), arguments.source, arguments.part)
