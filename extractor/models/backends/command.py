"""Any program that reads a prompt on stdin and prints JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from extractor.models.backend import Answer, Backend, Fault, Request
from extractor.models.programs import missing, run
from extractor.settings import Settings
from extractor.transcript.turns import PROMPT_SIGNATURE, digest


class Command(Backend):
    JUDGE = "command"
    VARIABLES = ("PATH",)
    FIXES: ClassVar = {"error": "Run `judge_command` by hand to see why. The next run tries again."}
    keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
    longest_call = 600

    def __init__(self, settings: Settings) -> None:
        self._command = settings.config.judge_command
        program = Path(*self._command[:1]).name  # Its arguments may hold a key.
        self.id = f"command {program} {digest(*self._command)}"
        self.name = f"the command `{program}`"
        self.destination = f"{self.name}, and wherever that sends them"
        self.allowance = "on whatever account it uses"
        self.context = settings.config.context_tokens or 32_000

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        if settings.config.judge_command:
            return [{}]
        return [] if any(missing("llm")) else [{"judge_command": ["llm", "--no-log"]}]

    def problems(self) -> Iterator[tuple[str, str]]:
        return missing(self._command[0])

    def answer(self, request: Request) -> Answer:
        prompt = f"{PROMPT_SIGNATURE}\n{request.system_with_schema}\n\n{request.prompt}\n"
        ran = run(self._command, request.seconds, prompt)
        if ran.code:
            raise Fault.of_status(0, ran.complaint)
        # A program that echoes its input must not have JSON from a transcript taken for its answer.
        return Answer(ran.out.replace(request.prompt, ""))
