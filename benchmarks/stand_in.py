"""A model that answers from files, for the benchmarks that measure one prompt by itself.

Requests with no answer yet go to WORK/todo.txt. Have any model answer them in WORK/answers*.jsonl, as
{"id": …, "answer": {…}} a line, and run the benchmark again.
WORK holds real transcripts, so keep it out of the project.
"""

import json
from collections import defaultdict
from hashlib import sha256

from extractor.models.shapes import decoded, schema_of


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


class StandIn:
    """Stands where the product has a `Model`."""

    room = 500_000

    def __init__(self, work):
        work.mkdir(parents=True, exist_ok=True)
        self._todo_file = work / "todo.txt"
        self._answers = {row["id"]: row["answer"] for path in sorted(work.glob("answers*.jsonl")) for row in rows(path)}
        self._todo = defaultdict(dict)

    def ask(self, system, prompt, shape, check=None):
        """Return the recorded answer, or an empty one after noting that it is missing."""
        id = sha256(f"{system}\n{prompt}".encode()).hexdigest()[:8]
        answer = decoded(json.dumps(self._answers.get(id)), shape)
        if answer is None:
            self._todo[system, json.dumps(schema_of(shape))][id] = prompt
            return shape([])
        return answer

    def write_todo(self):
        """List the requests that have no answer, and return how many there are."""
        with self._todo_file.open("w", encoding="utf-8") as todo:
            for (system, schema), prompts in self._todo.items():
                todo.write(f"======== SYSTEM PROMPT for the requests below\n{system}\n\nAnswer schema: {schema}\n\n")
                todo.writelines(f"==== REQUEST {id}\n{prompt}\n\n" for id, prompt in prompts.items())
        return sum(map(len, self._todo.values()))
