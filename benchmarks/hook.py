"""How long the hook takes with 200 guards, late in a long session, against the start of a bare interpreter.

Every guard has conditions, and the session has made 2,000 tool calls. The guards are tried as the user's own, as the
repository's, and as both at once. The hook and the interpreter are started by a shell, as an agent does it, by turns.
The figures are medians of processor time.
"""

import json
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from extractor.agents.hooks import hook_command
from extractor.hook import RULES_FILE
from extractor.hook.__main__ import answer_to
from extractor.hook.events import Event

GUARDS = 200
EARLIER_CALLS = 2000
ROUNDS = 20
WORDS = "Run the checks that the project has before you hand anything over."


def before_tool(tool: str, **arguments: str) -> dict:
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}


EVENTS = {
    "let through": before_tool("Bash", command="cd web && CI=1 pnpm test --run 2>&1 | tail -20"),
    "blocked": before_tool("Bash", command="cd web && tool199 run --force"),
    "check": before_tool("Bash", command="cd web && make check7 2>&1 | tail -20"),  # Every guard names `make`.
    "20 kB here-document": before_tool("Bash", command="cat > a.py <<'END'\n" + "print('one more')\n" * 1100 + "END"),
    "edit": before_tool("Edit", file_path="src/cart/total.ts"),
    "after an edit": before_tool("Edit", file_path="src/cart/total.ts") | {"hook_event_name": "PostToolUse"},
    "finish": {"hook_event_name": "Stop", "last_assistant_message": "Done."},
    "start": {"hook_event_name": "SessionStart", "source": "compact"},
}


def guard_text(number: int) -> str:
    moment = "--at-finish" if number % 10 == 0 else f'--block "tool{number} run"'
    return f'{moment} --after-edit "src/**" --unless-ran "make check{number}"'


def set_up(shop: Path, state: Path, *, own: bool, committed: bool) -> None:
    (shop / ".git").mkdir(parents=True)
    state.mkdir()
    rows = []
    lines = []
    for number in range(GUARDS):
        id, guard = f"{number:08x}", guard_text(number)
        rows.append({"id": id, "text": WORDS, "folders": [str(shop)], "agents": [], "guard": guard})
        lines.append(f"- {WORDS} <!-- rule:{id} --> <!-- guard: {guard} -->\n")
    (state / RULES_FILE).write_text(json.dumps(rows if own else []))
    (shop / "AGENTS.md").write_text("".join(lines) if committed else "")


def play_session(common: dict, state: Path) -> None:
    """Run every check, and edit a file after each."""
    for number in range(EARLIER_CALLS):
        event = EVENTS["edit"] if number % 2 else before_tool("Bash", command=f"make check{number // 2 % GUARDS}")
        answer_to(Event("claude-code", common | event | {"tool_use_id": f"call{number}"}), str(state))


def milliseconds(command: str, stdin: bytes) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["sh", "-c", command], input=stdin, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(title: str, *, own: bool, committed: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shop, state = Path(folder).resolve() / "shop", Path(folder, "state")
        set_up(shop, state, own=own, committed=committed)
        common = {"session_id": "s1", "cwd": str(shop)}
        play_session(common, state)
        bare = shlex.join([sys.executable, "-c", "pass"])
        trials = [("claude-code", name, event) for name, event in EVENTS.items()]
        trials += [(agent, f"start of {agent}", EVENTS["start"]) for agent in ("codex", "gemini")]
        for agent, name, event in trials:
            hook = hook_command(agent, state)
            stdin = json.dumps(common | event).encode()
            answer = subprocess.run(["sh", "-c", hook], input=stdin, capture_output=True).stdout
            assert (b"lesson-extractor guard" in answer) == (name in ("blocked", "finish")), answer
            rounds = [(milliseconds(bare, stdin), milliseconds(hook, stdin)) for _ in range(ROUNDS)]
            bare_time, hook_time = (median(times) for times in zip(*rounds, strict=True))
            ratio = hook_time / bare_time
            print(f"{title:10} {name:20} {hook_time:5.1f} ms against {bare_time:4.1f}: {ratio:.2f} times")


if __name__ == "__main__":
    measure("own", own=True, committed=False)
    measure("committed", own=False, committed=True)
    measure("both", own=True, committed=True)
