"""Reading what `install` wrote, the way that a service manager would."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

IN_CI = bool(os.environ.get("CI"))  # Read on import, since each test starts with a cleared environment.
KEY = "-".join(["sk", "ant", "api03", "timer" * 5])
SLACK = "http://127.0.0.1:9/services/" + "quietowl" * 3
AWKWARD = """a b %h $HOME ${x} "q" 'r' \\n & <é> 日本;"""

_STAND_IN = """#!/bin/sh
here=$(dirname "$0")
call="$(basename "$0") $*"
printf '%s\\n' "$call" >> "$here/calls"
if printf '%s\\n' "$call" | grep -qFf "$here/failing"; then
  if [ -e "$here/once" ]; then echo nothing-fails > "$here/failing"; fi
  echo "it was told to fail" >&2
  exit 5
fi
case "$call" in loginctl*) cat "$here/linger" ;; esac
"""


class Managers:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in ("systemctl", "launchctl", "loginctl"):
            (folder / name).write_text(_STAND_IN)
            (folder / name).chmod(0o755)
        (folder / "calls").touch()
        self.fail("nothing-fails")
        self.linger("yes")

    def fail(self, words, once=False):
        """Calls that hold these words fail."""
        (self.folder / "failing").write_text(words + "\n")
        if once:
            (self.folder / "once").touch()

    def linger(self, answer):
        (self.folder / "linger").write_text(f"Linger={answer}\n")

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


def unit(name):
    return Path.home() / ".config/systemd/user" / f"lesson-extractor{name}"


def values(name, key):
    return re.findall(f"^{key}=(.*)", unit(name).read_text(), re.MULTILINE)


def agent(suffix=""):
    return plistlib.loads((Path.home() / f"Library/LaunchAgents/local.lesson-extractor{suffix}.plist").read_bytes())


def command(platform, health=False):
    if platform == "launchd":
        return agent(".health" * health)["ProgramArguments"]
    (line,) = values("-health" * health + ".service", "ExecStart")
    assert not re.search("[%$]", re.sub(r"%%|\$\$", "", line)), "systemd would expand something"
    return [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(line)]


def flag(platform, name, health=False):
    words = command(platform, health)
    return words[words.index(name) + 1] if name in words else None


def variables(platform):
    return json.loads(Path(flag(platform, "--environment")).read_text())


def fire(platform, health=False, **environment):
    """Run a unit's command as its manager does: in the home folder, and with none of the shell's variables."""
    bare = {"HOME": str(Path.home()), "PATH": os.defpath} | environment
    return subprocess.run(command(platform, health), cwd=Path.home(), env=bare, capture_output=True, text=True)


def schedule(extractor, **fields):
    job = extractor.config.parent / "schedules/lesson-extractor.jsonc"
    job.parent.mkdir(exist_ok=True)
    job.write_text(json.dumps({"schedule": {"kind": "cron" if "expr" in fields else "every"} | fields}))
    return job


def snapshot():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


def analyze(*arguments):
    """`systemd-analyze`, which needs no running systemd. Some of its warnings leave the exit code at 0."""
    if not shutil.which("systemd-analyze") and not IN_CI:
        pytest.skip("systemd-analyze is not installed")
    with tempfile.TemporaryDirectory() as runtime:
        environment = os.environ | {"XDG_RUNTIME_DIR": runtime}
        done = subprocess.run(["systemd-analyze", *arguments], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def verify_units():
    paths = sorted(unit("").parent.glob("lesson-extractor*"))
    assert len(paths) == 4
    analyze("--user", "--recursive-errors=no", "verify", *paths)
