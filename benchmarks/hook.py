"""How long the hook takes before a shell command, with 200 guards, against the start of a bare interpreter.

Both are started by a shell, as an agent does it, by turns. The figures are medians of CPU time and of time passed.
"""

import json
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from extractor.agents.hooks import hook_command
from extractor.rules.publish import Published, publish
from extractor.store.guards import Guard

ROUNDS = 60
SCRIPTS = {
    "let through": "cd web && CI=1 pnpm test --run 2>&1 | tail -20",
    "blocked": "cd web && tool199 run --force",
    "20 kB here-document": "cat > a.py <<'END'\n" + "print('one more line')\n" * 900 + "END\npython a.py",
}


def timed(command: str, stdin: bytes) -> tuple[float, float]:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(["sh", "-c", command], input=stdin, capture_output=True, check=True)
    passed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), 1000 * passed


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        text, state = "Run the checks that the project has before you hand anything over.", Path(folder)
        publish(state, (Published(f"{n:08x}", text, [folder], [], Guard("block", f"tool{n} run")) for n in range(200)))
        commands = [shlex.join([sys.executable, "-c", "pass"]), hook_command("claude-code", state)]
        for name, script in SCRIPTS.items():
            event = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": folder, "tool_name": "Bash"}
            stdin = json.dumps(event | {"tool_input": {"command": script}}).encode()
            answer = subprocess.run(["sh", "-c", commands[1]], input=stdin, capture_output=True).stdout
            assert (b"deny" in answer) == (name == "blocked"), answer
            rounds = [[timed(command, stdin) for command in commands] for _ in range(ROUNDS)]
            for clock, label in enumerate(("CPU", "passed")):
                bare, hook = (median(each[which][clock] for each in rounds) for which in (0, 1))
                print(f"{name:20} {label:7} {hook:5.1f} ms against {bare:5.1f} ms: {hook / bare:.2f} times")


if __name__ == "__main__":
    main()
