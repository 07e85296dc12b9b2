"""Runs the command in a new process that is forked from one that has done the imports already.

Importing takes most of a short command's time, and the tests run thousands of them. Each still gets a process, an
environment, a working folder and streams of its own. `Extractor.start` launches a new interpreter instead.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

SLOW_LIBRARIES = ("anthropic", "anthropic.resources.messages", "httpx", "jinja2", "markdown_it", "structlog")
STREAMS = ("stdin", "stdout", "stderr")
LONGEST_RUN = 300


def read_at_start(environment):
    """Return the variables that an interpreter reads only as it starts."""
    prefixes = ("PYTHON", "LD_", "LC_", "LANG")
    return {name: value for name, value in environment.items() if name.startswith(prefixes)}


class Launcher:
    """The tests' side: sends one command at a time to the process that has done the imports."""

    def __init__(self, environment):
        self.fixed = read_at_start(environment)
        self.lock = threading.Lock()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([sys.executable, "-P", __file__], env=environment, **pipes)

    def can_run(self, environment):
        return read_at_start(environment) == self.fixed and not self.lock.locked()

    def run(self, arguments, environment, cwd, stdin):
        """Run the command to its end, and return a `CompletedProcess`."""
        with self.lock, tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "stdin").write_text(stdin)
            variables = {name: str(value) for name, value in environment.items()}
            request = {"arguments": arguments, "environment": variables, "cwd": str(cwd), "streams": str(folder)}
            print(json.dumps(request), file=self.process.stdin, flush=True)
            code = int(self.process.stdout.readline())
            stdout = (folder / "stdout").read_text()
            stderr = (folder / "stderr").read_text()
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def close(self):
        self.process.communicate()


def serve():
    """Import everything, then fork for each request and answer with the exit code."""
    package = importlib.import_module("extractor")
    ours = [module.name for module in pkgutil.walk_packages(package.__path__, "extractor.")]
    for name in (*SLOW_LIBRARIES, *ours):
        if not name.endswith("__main__"):
            importlib.import_module(name)
    compile_cues()
    gc.freeze()
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            os._exit(be_the_command(json.loads(line)))
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def compile_cues():
    """Compile the patterns that nearly every run needs. They depend on no setting."""
    from extractor.wording.guidance import guidance_in, instructions_in

    list(instructions_in("No, that is wrong. From now on, always use tabs in this repo."))
    guidance_in("I should have checked the host first.", "assistant")


def be_the_command(request):
    """Take on the request's surroundings, run the command, and return its exit code."""
    signal.alarm(LONGEST_RUN)
    for number, name in enumerate(STREAMS):
        os.dup2(os.open(Path(request["streams"], name), os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0, closefd=False)
    os.environ.clear()
    os.environ.update(request["environment"])
    os.chdir(request["cwd"])
    time.tzset()
    sys.argv = ["extractor", *request["arguments"]]
    try:
        importlib.import_module("extractor.cli").main()
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    serve()
