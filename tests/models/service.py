"""One loopback model behind every back end: the two APIs, and the stand-in programs."""

import json
import re
import shlex
import sys
from pathlib import Path

from extractor.setup.exam import read_cases
from tests.servers import KEY, Response, Server, message

JUDGES = ["anthropic", "openai", "claude-cli", "codex-cli", "command"]


def prompt_of(request):
    return request.body["messages"][-1]["content"] if "messages" in request.body else request.body["prompt"]


def schema_of(request):
    body = request.body
    if "output_config" in body or "schema" in body:
        return body.get("schema") or body["output_config"]["format"]["schema"]
    text = body.get("prompt") or body["messages"][0]["content"]
    return json.JSONDecoder().raw_decode(text, text.index('{"type":"object"'))[0]


def numbers_in(request):
    return json.dumps({"numbers": [int(number) for number in re.findall(r"#(\d+)", prompt_of(request))]})


def exam_answer(request, missed=(), invented=()):
    """The right answer to the exam, but for the cases that are named by what they are about."""
    numbers = {text: int(number) for number, text in re.findall(r'(?m)^(\d+) \w+ "(.*)"$', prompt_of(request))}
    answer = {"incidents": [], "reminders": []}
    for case in read_cases():
        evidence, words = [numbers.get(case.turns[-2])], f"Mind this: {case.turns[-2][:60]}"
        if case.about in missed or None in evidence:
            continue
        if case.holds == "mistake" or case.about in invented:
            answer["incidents"].append({"evidence": evidence, "summary": words, "severity": "low"})
        elif case.holds == "reminder":
            answer["reminders"].append({"evidence": evidence, "guidance": words})
    return json.dumps(answer)


class Service(Server):
    """`says` gives the model's text for a request, or a Response."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.says = folder, numbers_in
        folder.mkdir()

    def install(self, name):
        program = Path(__file__).with_name("program.py")
        command = [sys.executable, "-IS", str(program), name, self.address.removeprefix("http://")]
        (self.folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (self.folder / name).chmod(0o755)

    def offer(self, judge):
        """Put on the machine what this judge needs, and give its variables."""
        if name := {"claude-cli": "claude", "codex-cli": "codex", "command": "llm"}.get(judge):
            self.install(name)
            return {}
        if judge == "openai":
            return {"OPENAI_BASE_URL": f"{self.address}/v1"}
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.address}

    def answer(self, request):
        if not isinstance(text := self.says(request), str):
            return text
        if request.path == "/v1/chat/completions":
            usage = {"prompt_tokens": 1000, "completion_tokens": 100}
            return Response(body={"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage})
        return message(text) if request.path == "/v1/messages" else Response(body={"text": text})
