"""Any program that reads a prompt on stdin and prints JSON."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from extractor.errors import ExtractorError
from extractor.models.backend import Backend, ModelReply, ModelRequest
from extractor.models.faults import Fault, Unavailable
from extractor.models.programs import problems_with, run
from extractor.settings import Settings, variable
from extractor.transcript.turns import PROMPT_SIGNATURE, digest


class Command(Backend):
    """Runs the config's `judge_command`."""

    JUDGE = "command"
    FIXES: ClassVar = {"error": "Run `judge_command` by hand to see why. The next run tries again."}
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY")
    addresses = ("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_BASE_URL", "OPENAI_API_BASE")
    variables = ("PATH",)
    longest_call = 600

    def __init__(self, settings: Settings) -> None:
        self._command = settings.config.judge_command
        program = Path(*self._command[:1]).name  # Its arguments may hold a key.
        self.id = f"command {program} {digest(*self._command)}"
        self.name = f"the command `{program}`"
        self.destination = f"{self.name}, and wherever that sends them"
        self.allowance = "on whatever account it uses"
        self.context = settings.config.context_tokens or 32_000
        # The program may be Claude Code, which sends its login to an address that comes without a key.
        has_key = variable("ANTHROPIC_API_KEY") or variable("ANTHROPIC_AUTH_TOKEN")
        self.needs_key = bool(variable("ANTHROPIC_BASE_URL") and has_key)

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        if settings.config.judge_command:
            return [{}]
        if shutil.which("llm"):
            return [{"judge_command": ["llm", "--no-log"]}]
        return []

    def lack(self) -> Unavailable | None:
        if self._command and self._command[0]:
            return None
        fix = 'Set `judge_command` in the config, such as ["llm", "--no-log"].'
        return Unavailable("config", "The judge `command` needs a program to run.", fix)

    def problems(self) -> Iterator[ExtractorError]:
        return problems_with(self._command[0])

    def reply_to(self, request: ModelRequest) -> ModelReply:
        prompt = f"{PROMPT_SIGNATURE}\n{request.system_with_schema}\n\n{request.prompt}\n"
        output = run(self._command, request.seconds, prompt)
        if output.exit_code:
            raise Fault.of_status(0, output.complaint)
        # A program that echoes its input must not have JSON from a transcript taken for its answer.
        return ModelReply(output.stdout.replace(request.prompt, ""))
