"""Invented logs with the shape of real ones: few exchanges, many records, and nearly all bytes in tool output.

An exchange has about ten tool calls, five replies of 340 characters and fifty lines, in 150 KB. One in fourteen is a
correction. Four sessions in five are Claude Code's and the rest Codex's.
"""

import json
import os
import random
from pathlib import Path

from tests.logs import iso, jsonl

EXCHANGES = 9
NOUNS = """
basket cache checkout coupon customer dashboard export feed gateway index invoice label ledger login menu order parser
payment price printer queue receipt refund report router schedule schema search session shelf stock supplier tax till
timer token upload voucher webhook worker
""".split()  # noqa: SIM905
REQUESTS = [
    "Add a {} filter to the {} page, and cover it with a test.",
    "Can you look at why the {} is slow when the {} is large?",
    "Now move the {} code next to the {} module and commit.",
    "What would it take to split the {} from the {}? Keep the public names as they are.",
]
REMARKS = [
    "Let me read the {} module and see how the {} calls it.",
    "The {} is built once for each {}, so the lookup can move out of the loop.",
    "I changed `{}.py` and added a test for the empty {} case.",
    "**Summary:** the {} now checks its input before the {} is saved, and all tests pass.",
    "- The {} keeps its old signature, which the {} relies on.\n",
    "There is no index on the {} table, which explains the slow {} query.",
]
CORRECTIONS = [
    ("That's wrong, you changed the {} and I asked for the {}.", "You're right, I edited the wrong {} for the {}."),
    ("You forgot to update the {} after renaming the {}.", "My bad, I missed the {} in the {}."),
    ("No. Always rebuild the {} before the {}.", "You're right, I should have rebuilt the {} before the {}."),
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        code = (f'    {a}_{b} = load("{a}/{b}.json")["{b}"]\n' for a in NOUNS for b in NOUNS)
        self.code = "".join(code) * 8

    def say(self, *forms):
        return self.random.choice(forms).format(*self.random.sample(NOUNS, 2))

    def id(self):
        return f"{self.random.getrandbits(128):032x}"

    def output(self):
        start = self.random.randrange(50_000)
        return self.code[start : start + min(400_000, int(self.random.lognormvariate(7.7, 1.4)))]

    def turns(self, exchanges):
        for _ in range(exchanges):
            if self.random.random() < 1 / 14:
                yield from zip(("user", "assistant"), map(self.say, self.random.choice(CORRECTIONS)), strict=True)
            else:
                yield "user", " ".join(self.say(*REQUESTS) for _ in range(self.random.randint(1, 4)))
            for _ in range(self.random.randint(1, 9)):
                yield from (("tool", self.output()) for _ in range(2))
                yield "assistant", " ".join(self.say(*REMARKS) for _ in range(self.random.randint(1, 9)))

    def claude_code(self, session, folder, time, exchanges):
        def record(kind, **fields):
            place = {"timestamp": iso(time), "cwd": folder, "sessionId": session, "version": "2.1.0"}
            return {"parentUuid": self.id(), "isSidechain": False, "type": kind, **fields, "uuid": self.id(), **place}

        def agent(block):
            usage = {"input_tokens": 3, "cache_read_input_tokens": 51_000, "output_tokens": 210}
            return record(
                "assistant", message={"id": self.id(), "role": "assistant", "content": [block], "usage": usage}
            )

        for role, text in self.turns(exchanges):
            time += 10
            if role == "user":
                yield record("user", message={"role": "user", "content": text})
            elif role == "assistant":
                yield agent({"type": "thinking", "thinking": text, "signature": self.id() * 20})
                yield agent({"type": "text", "text": text})
            else:
                call = self.id()
                yield agent({"type": "tool_use", "id": call, "name": "Read", "input": {"file_path": self.say("{}/{}")}})
                yield from (record("progress", data={"type": "hook_progress"}, toolUseID=call) for _ in range(2))
                result = {"tool_use_id": call, "type": "tool_result", "content": text}
                yield record("user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": text})

    def codex(self, session, folder, time, exchanges):
        def line(kind, **payload):
            return {"timestamp": iso(time), "type": kind, "payload": payload}

        yield line("session_meta", id=session, cwd=folder, source="cli")
        for role, text in self.turns(exchanges):
            time += 10
            if role == "tool":
                call, arguments = self.id(), json.dumps({"cmd": self.say("cat {}/{}")})
                yield line("response_item", type="reasoning", summary=[], encrypted_content=self.id() * 30)
                yield line("response_item", type="function_call", name="exec", call_id=call, arguments=arguments)
                yield line("event_msg", type="exec_command_end", call_id=call, aggregated_output=text, exit_code=0)
                yield line("response_item", type="function_call_output", call_id=call, output=text)
                yield line("event_msg", type="token_count", info={"total_token_usage": {"input_tokens": 51_000}})
            else:
                block, event = ("input_text", "user") if role == "user" else ("output_text", "agent")
                yield line("response_item", type="message", role=role, content=[{"type": block, "text": text}])
                yield line("event_msg", type=f"{event}_message", message=text)


def write_session(logs: Path, number: int, start: float, exchanges: int = EXCHANGES) -> Path:
    writer, project = Writer(number), NOUNS[number % 8]
    path = logs / project / f"session-{number}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = writer.codex if number % 5 == 4 else writer.claude_code
    with path.open("wb") as file:
        file.writelines(jsonl([record]) for record in records(path.stem, f"/srv/{project}", start, exchanges))
    os.utime(path, (end := start + 200 * exchanges, end))
    return path
