"""A user's note is only ever added to: real files, real processes, real kills."""

import os
import resource
import signal
import subprocess
import sys
import threading
from itertools import count

import pytest

from extractor.notes.errors import NoteError
from extractor.notes.safe import files, journal

OLD = b"# Day\n## Mistakes\n## Log\n" + b"".join(b"- line %d\n" % n for n in range(900))
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs leases")


def add(line=b"- ours\n"):
    return lambda note: None if line in (note or b"") else (note or OLD).replace(b"## Log", line + b"## Log")


NEW = add()(OLD)


@pytest.fixture
def note(tmp_path):
    path = tmp_path / "notes" / "day.md"
    path.parent.mkdir()
    path.write_bytes(OLD)
    return path


@pytest.fixture(params=["alone", "linked"])
def either(request, note, tmp_path):
    """A note that is swapped, and one that has to be changed in place."""
    if request.param == "linked":
        os.link(note, tmp_path / "twin.md")
    return note


def start(code, *arguments):
    process = subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    return process


def in_child(work):
    """The exit code of a forked process that does `work`."""
    child = os.fork()
    if child == 0:
        try:
            os._exit(work() or 0)
        finally:
            os._exit(70)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def at_call(number, action, work):
    """Do `work`, and `action` just before its nth system call or file operation."""
    calls = count()

    def watch(_frame, event, function):
        owner = getattr(function, "__module__", None) or type(getattr(function, "__self__", None)).__module__
        if event == "c_call" and owner in ("posix", "fcntl", "io", "_io") and next(calls) == number:
            action()

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(calls) > number


def only(note):
    return [path.name for path in note.parent.iterdir()] == [note.name]


def test_links_mode_and_owner_stay(either, tmp_path):
    link = tmp_path / "link.md"
    link.symlink_to(either)
    either.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(either, 1234, 2345)
    before = either.stat()
    files.update(link, add())
    after = either.stat()
    assert link.is_symlink() and either.read_bytes() == NEW and only(either)
    assert [after[n] for n in (0, 3, 4, 5)] == [before[n] for n in (0, 3, 4, 5)]  # Mode, links, owner and group.


@linux
def test_a_reader_of_a_quiet_note_keeps_the_whole_old_version(note):
    with note.open("rb") as reader:
        files.update(note, add())
        assert (reader.read(), note.read_bytes()) == (OLD, NEW)


def test_a_note_can_shrink(either):
    files.update(either, lambda old: old.replace(b"- line 3\n", b""))
    assert either.read_bytes() == OLD.replace(b"- line 3\n", b"") and only(either)


def test_folders_are_made_only_for_a_write(tmp_path):
    link, target = tmp_path / "link.md", tmp_path / "a" / "b" / "day.md"
    link.symlink_to(target)
    files.update(link, lambda _: None)
    assert not (tmp_path / "a").exists()
    files.update(link, add())
    assert link.is_symlink() and target.read_bytes() == NEW and only(target)


APPENDER = """
import itertools, os, sys, time
path, name, pause, stop = sys.argv[1:]
held = os.open(path, os.O_WRONLY | os.O_APPEND) if name == "holder" else None
print(flush=True)
for n in itertools.count():
    if os.path.exists(stop):
        open(stop + name, "w").write(str(n))
        break
    descriptor = held or os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, f"{name} {n}\\n".encode())
    held or os.close(descriptor)
    time.sleep(float(pause))
"""


@pytest.mark.parametrize(("names", "pause", "edits"), [("a b", 0.0002, 25), ("a", 0.004, 60), ("holder a", 0.001, 3)])
def test_nothing_that_others_append_is_lost(note, tmp_path, names, pause, edits):
    stop = tmp_path / "stop"
    writers = [start(APPENDER, note, name, pause, stop) for name in names.split()]
    expected = OLD
    try:
        for change in (add(b"- ours %d\n" % n) for n in range(edits)):
            files.update(note, change)
            expected = change(expected)
        if "holder" not in names and sys.platform == "linux":
            files.update(note, lambda old: old.replace(b"- ours 0\n", b""))
            expected = expected.replace(b"- ours 0\n", b"")
    finally:
        stop.touch()
        assert [writer.wait(20) for writer in writers] == [0] * len(writers)
    theirs = [f"{name} {n}" for name in names.split() for n in range(int((tmp_path / f"stop{name}").read_text()))]
    text = note.read_bytes()
    assert text.startswith(expected) and only(note)
    assert sorted(text[len(expected) :].decode().splitlines()) == sorted(theirs)


def test_a_program_that_holds_the_note_open_goes_on_writing_to_it(note):
    with note.open("ab", buffering=0) as held:
        files.update(note, add())
        held.write(b"- later\n")
    assert note.read_bytes() == NEW + b"- later\n"


@linux
@pytest.mark.parametrize(("mode", "change"), [("r+b", add()), ("ab", lambda old: old[6:])])
def test_a_writer_that_would_be_harmed_is_waited_for(note, monkeypatch, mode, change):
    monkeypatch.setattr(files, "_ATTEMPTS", 2)
    with note.open(mode), pytest.raises(NoteError, match="Another program is writing"):
        files.update(note, change)
    assert note.read_bytes() == OLD and only(note)


def save_by_rename(note):
    note.with_suffix(".new").write_bytes(b"saved\n" + note.read_bytes())
    note.with_suffix(".new").replace(note)


def test_an_editor_may_save_at_any_moment(note):
    for number in count():
        note.write_bytes(OLD)
        if not at_call(number, lambda: save_by_rename(note), lambda: files.update(note, add())):
            break
        assert note.read_bytes() == b"saved\n" + NEW and only(note), number


def test_another_program_may_create_the_note_at_any_moment(note):
    def create():
        with note.open("ab") as file:
            file.write(b"## Log\n- theirs\n")

    for number in count():
        note.unlink()
        if not at_call(number, create, lambda: files.update(note, lambda old: (old or b"") + b"- ours\n")):
            break
        assert sorted(note.read_bytes().splitlines()) == [b"## Log", b"- ours", b"- theirs"] and only(note), number


def test_another_program_may_append_at_any_moment_while_the_note_is_deleted(note):
    def append():
        appenders.append(threading.Thread(target=journal.append, args=(note, b"- theirs\n")))
        appenders[0].start()
        appenders[0].join(0.02)  # Our lease may keep it waiting.

    for number in count():
        appenders = []
        note.write_bytes(b"- ours\n")
        if not at_call(
            number, append, lambda: files.update(note, lambda old: old.replace(b"- ours\n", b""), drop_empty=True)
        ):
            break
        appenders[0].join()
        assert note.read_bytes() == b"- theirs\n" and only(note), number
    assert not list(note.parent.iterdir())


def test_our_own_processes_take_turns(note):
    code = """
import pathlib, sys
from extractor.notes.safe.files import update
print(flush=True)
for n in range(20):
    update(pathlib.Path(sys.argv[1]), lambda old: f"{sys.argv[2]}{n}\\n".encode() + (old or b""))
"""
    note.unlink()
    assert [process.wait(30) for process in [start(code, note, name) for name in "abc"]] == [0, 0, 0]
    assert sorted(note.read_text().split()) == sorted(f"{name}{n}" for name in "abc" for n in range(20))


def test_the_next_run_recovers_all_after_a_kill_at_any_moment(either):
    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    files.update(either, add())  # So that each child need not import anything.
    for number in count():
        either.write_bytes(OLD)
        if in_child(lambda n=number: at_call(n, die, lambda: files.update(either, add()))) == 0:
            break
        assert either.read_bytes().rstrip() in (OLD.rstrip(), NEW.rstrip())
        journal.append(either, b"- after the crash\n")
        files.update(either, add())
        assert either.read_bytes() == NEW + b"- after the crash\n" and only(either), number
    assert number > 20


@pytest.mark.parametrize("new", [NEW, OLD[6:]], ids=["longer", "shorter"])
def test_a_write_torn_by_a_power_cut_is_completed(note, new):
    edit = journal.record(note, OLD, new, durably=False)
    note.write_bytes(new[:4096] + (OLD + edit.room)[4096:])
    files.update(note, lambda _: None)
    assert note.read_bytes() == new and only(note)


def test_a_torn_note_that_was_edited_since_is_left_with_a_copy(note):
    journal.record(note, OLD, NEW, durably=False)
    edited = b"mine\n" + NEW[:4096] + OLD[4096:]
    note.write_bytes(edited)
    files.update(note, lambda _: None)
    assert note.read_bytes() == edited
    assert [copy.read_bytes() for copy in note.parent.glob("*.recovered")] == [OLD]


@pytest.mark.parametrize("space", [0, len(OLD) + 3])
def test_the_disk_may_fill_at_any_moment(either, space):
    def work(number):
        def fill():
            resource.setrlimit(resource.RLIMIT_FSIZE, (space, space))

        try:
            return int(at_call(number, fill, lambda: files.update(either, add())))
        except NoteError as refusal:
            return 2 if f"Cannot write {either}" in refusal.message else 70

    codes = []
    while 0 not in codes:
        either.write_bytes(OLD)
        codes.append(in_child(lambda: work(len(codes))))
        assert codes[-1] in (0, 1, 2)
        if codes[-1] == 2 and only(either):
            assert either.read_bytes() in (OLD, NEW)
        files.update(either, add())
        assert either.read_bytes() == NEW and only(either), len(codes)
    assert codes[0] == 2


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda note: note.chmod(0o444), "read-only"),
        (lambda note: (note.unlink(), os.mkfifo(note)), "not an ordinary file"),
        (lambda note: (note.unlink(), note.mkdir()), "not an ordinary file"),
        (lambda note: (note.unlink(), note.symlink_to(note)), "symbolic link"),
        (lambda note: os.truncate(note, 2**33), "16 MB"),
        (lambda note: note.write_bytes(b"\n" * 200_001), "200,000 lines"),
        (lambda note: note.write_text("# 日记", "utf-16"), "UTF-16"),
        (lambda note: note.write_text("# Day\n", "utf-16-be"), "UTF-16"),
    ],
)
def test_a_note_that_cannot_be_changed_safely_is_refused_by_name(note, spoil, words):
    spoil(note)
    os.utime(note, (0, 0), follow_symlinks=False)
    before = note.lstat()
    with pytest.raises(NoteError, match=words) as refusal:
        files.update(note, add())
    assert str(note) in refusal.value.message and only(note)
    assert (note.lstat().st_ino, note.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
