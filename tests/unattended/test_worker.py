"""Real processes, killed, frozen and starved."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from extractor.store.lock import locked
from tests import logs
from tests.servers import HANG
from tests.talks import DAY, corrected, entries, log, note_of, wait_for


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def backlog(extractor, count):
    for number in range(count):
        log(extractor, corrected(f"parcel {number:03}"), f"s{number}", ago=DAY + number * DAY // 4)


def assert_each_once(extractor, count):
    assert [extractor.written().count(f"forgot parcel {number:03}") for number in range(count)] == [1] * count


def test_a_kill_at_any_moment_loses_nothing_and_repeats_nothing(extractor):
    backlog(extractor, 60)
    chance = random.Random(3)
    for _ in range(10):
        beat = extractor.state / "heartbeat.json"
        before = beat.exists() and beat.read_bytes()
        process = extractor.start("run-once", "--since", "all")
        wait_for(lambda: beat.exists() and beat.read_bytes() != before)  # noqa: B023
        time.sleep(chance.uniform(0, 0.5))
        process.kill()
        process.communicate()
    extractor("run-once", "--since", "all")
    assert_each_once(extractor, 60)
    assert all(path.suffix == ".md" for path in extractor.notes.iterdir())


def test_a_backlog_too_large_for_one_run_finishes_over_several(extractor):
    chatter = logs.UNEVENTFUL * 300
    for number in range(40):
        log(extractor, chatter + corrected(f"parcel {number:03}"), f"s{number}", ago=(number + 1) * DAY)
    runs = [extractor("run-once", "--since", "all", "--timeout", 1, code=None)]
    while runs[-1].stdout != "NO_REPLY\n":
        assert len(runs) < 80
        runs.append(extractor("run-once", "--timeout", 1 + len(runs) / 5, code=None))
    assert_each_once(extractor, 40)


def test_a_hung_worker_is_ended_at_the_timeout(extractor, events):
    log(extractor)
    extractor.state.mkdir()
    with closing(sqlite3.connect(extractor.state / "learning.db")) as db:
        db.execute("BEGIN EXCLUSIVE")  # The worker waits for the store, far past its timeout.
        assert "timed out" in extractor("run-once", "--timeout", 1, code=1).stderr
    assert is_gone(events("run_started")[0]["worker"])
    assert "timed out" in extractor("health", code=1).stdout
    extractor("run-once")
    assert len(entries(extractor)) == 1


def test_a_second_run_says_that_one_is_in_progress(extractor):
    with locked(extractor.state):
        assert extractor.json("run-once", code=1)["code"] == "busy"


def test_a_worker_dies_with_its_parent(extractor, slack, stuck_worker):
    log(extractor)
    slack.script = [HANG]
    first = extractor.start("run-once")
    os.kill(worker := stuck_worker(), signal.SIGSTOP)
    extractor("health")
    first.kill()
    os.kill(worker, signal.SIGCONT)
    first.communicate()
    wait_for(lambda: is_gone(worker))
    assert "never ended" in extractor("health", code=2).stdout
    extractor("run-once")
    extractor("health")


@pytest.mark.parametrize(
    ("method", "victim", "code"),
    [("fork", None, "timeout"), ("fork", "worker", "killed"), ("fork", "parent", ""), ("spawn", "parent", "")],
)
def test_the_workers_children_end_with_it(method, victim, code):
    command = [sys.executable, Path(__file__).with_name("family.py"), method, "patient" if victim else "impatient"]
    parent = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    worker, pooled, child = map(int, parent.stdout.readline().split())
    if victim:
        os.kill(worker if victim == "worker" else parent.pid, signal.SIGKILL)
    assert parent.communicate(timeout=30)[0].strip() == code
    wait_for(lambda: all(map(is_gone, (worker, pooled, child))))


def run_spawned(**options):
    spawning = "from extractor.schedule import worker as w; w.CONTEXT = w.multiprocessing.get_context('spawn')"
    program = f"import sys; sys.path.remove(''); {spawning}; from extractor.cli import main; main()"
    subprocess.run([sys.executable, "-c", program, "run-once"], check=True, **options)


def test_a_spawned_worker_imports_nothing_from_the_working_folder(extractor, home):
    (home / "signal.py").write_text("raise SystemExit('a stray module was imported')")
    log(extractor)
    run_spawned(cwd=home)
    assert len(entries(extractor)) == 1


def test_a_worker_that_is_spawned_as_on_macos_keeps_the_secrets(extractor):
    extractor.configure("secrets = ['marzipan']")
    log(extractor, corrected("the marzipan order"))
    run_spawned()
    assert len(entries(extractor)) == 1
    assert "marzipan" not in extractor.written()


@pytest.mark.parametrize("room", [0, 3000, 60_000, 200_000])
def test_a_full_disk_is_named_and_the_work_is_done_later(extractor, room):
    log(extractor, start=logs.START)
    extractor.notes.mkdir()
    (extractor.notes / "2026-03-10.md").write_text(diary := "A long day.\n" * 20_000)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    full = extractor("run-once", "--since", "all", code=None, preexec_fn=fill_disk)
    assert "Error:" in full.stderr or "Warning:" in full.stdout
    assert extractor.written() == diary
    extractor("run-once", "--since", "all")
    assert extractor.written().startswith(diary)
    assert len(entries(extractor)) == 1


def test_a_read_only_note_is_named_and_tried_again(extractor):
    log(extractor, start=logs.START)
    extractor.notes.mkdir()
    (note := extractor.notes / "2026-03-10.md").write_text("# Tuesday\n")
    note.chmod(0o444)
    assert f"{note} is read-only" in extractor("run-once", "--since", "all").stdout
    assert str(note) in extractor("health", code=1).stdout
    note.chmod(0o644)
    extractor("run-once")
    assert len(entries(extractor)) == 1


@pytest.mark.parametrize("intact", [0, 4096, 30_000])
def test_a_damaged_store_is_set_aside_and_rebuilt(extractor, intact):
    log(extractor, ago=2 * DAY)
    extractor("run-once", "--since", "3d")
    before = (note := note_of(extractor)).read_text()
    store = extractor.state / "learning.db"
    store.write_bytes(store.read_bytes()[:intact].ljust(store.stat().st_size, b"\xa5"))
    log(extractor, corrected("the flour order"), "s2", ago=DAY)
    assert "damaged" in extractor("run-once").stdout
    assert note.read_text() == before
    assert len(entries(extractor)) == 2
    assert extractor("run-once").stdout == "NO_REPLY\n"
