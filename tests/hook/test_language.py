"""A guard's text form, its plain sentence, and the guards that are refused."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.errors import UsageError
from extractor.hook.language import GuardError
from extractor.rules.guards import checked_guard
from extractor.store.guards import Guard

SENTENCES = {
    '--block "npm install" --block "npm i"': "Blocks `npm install` or `npm i`.",
    '--remind "gh pr create" --after-edit "**" --unless-ran "bun verify"': (
        "Holds back `gh pr create` once a session, once the agent has edited a file, "
        "unless it has run `bun verify` since."
    ),
    '--block "deploy" --unless-ran "make test" --containing "prod"': (
        "Blocks `deploy`, if the command contains `prod`, unless the agent has run `make test`."
    ),
    r'--at-finish --unless-ran "make" --containing "\u0060" --containing "a" --containing "b" --containing "c"': (
        "Holds the agent back once a session as it finishes, if its reply contains any of 4 texts, "
        "unless the agent has run `make`. Those texts: “`”, `a`, `b` or `c`."
    ),
    '--at-finish --after-run "git commit" --after-edit "src/**" --unless-edited "NEWS.md"': (
        "Holds the agent back once a session as it finishes, once the agent has run `git commit` or edited `src/**`, "
        "unless it has edited `NEWS.md`."
    ),
}


@pytest.mark.parametrize("text", SENTENCES)
def test_a_guard_reads_as_a_plain_sentence(text):
    assert Guard.parse(text).sentence == SENTENCES[text]


@pytest.mark.parametrize("text", SENTENCES)
def test_the_text_form_outlasts_being_wrapped(text):
    assert Guard.parse(text.replace(" ", "\n  ")).text == text


@settings(derandomize=True, deadline=None)
@given(st.text('a-<>!"\\é', min_size=1))
def test_any_value_comes_back_from_a_text_that_cannot_end_a_comment(value):
    guard = Guard("finish", "", containing=(value,))
    assert Guard.parse(guard.text) == guard
    assert not {"<", ">"} & set(guard.text)


def test_a_plain_guard_is_stored_as_the_first_release_stored_it():
    stored = b'{"kind":"block","command":"npm install"}'
    assert msgspec.json.encode(msgspec.json.decode(stored, type=Guard)) == stored


@pytest.mark.parametrize(
    "text",
    [
        "",
        "--block",
        "--block npm",
        '--block "npm" please',
        '--block "npm" --on-branch "main"',
        '--block "npm" --remind "git push"',
        '--at-finish "now"',
        '--unless-ran "make"',
        '--block "\\q"',
        '--at-finish --after-edit "../**"',
        '--at-finish --after-edit "*.{ts"',
        '--at-finish --after-edit "*.py,*.ts"',
        '--at-finish --containing " "',
        '--block "npm" ' * 21,
        f'--block "{"a" * 201}"',
    ],
)
def test_a_text_that_is_not_wholly_understood_is_refused(text):
    with pytest.raises(GuardError):
        Guard.parse(text)


@pytest.mark.parametrize("command", ["", " ", "a | b", "a\nb", "rm *", "--force", "CI=1 npm", "git 'push", "# a", "''"])
def test_a_command_that_could_not_be_matched_as_meant_is_refused(command):
    with pytest.raises(UsageError, match="--block"):
        checked_guard({"block": [command]})


def test_a_glob_that_the_shell_made_absolute_is_refused(home):
    with pytest.raises(UsageError, match="inside the project"):
        checked_guard({"at-finish": [], "after-edit": [f"{home}/shop/src/**"]})


def test_a_guard_that_holds_a_secret_is_refused():
    with pytest.raises(UsageError, match="secret"):
        checked_guard({"at-finish": [], "containing": ["ghp_" + "a1B2" * 9]})
