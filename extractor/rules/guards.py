"""A rule's guard, and what passes between the rules and the hook."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from extractor.errors import UsageError
from extractor.hook import RULES_FILE, STOPS_FOLDER, language
from extractor.hook.commands import commands_run, matches, simple_commands
from extractor.hook.language import GuardError, Parts
from extractor.hook.rules import names_of
from extractor.notes.editor import Editor
from extractor.rules.rulebook import as_it_stands
from extractor.sources import shell_command
from extractor.store import rules
from extractor.store.database import Db
from extractor.store.guards import Guard, GuardKind
from extractor.store.rules import EVERYWHERE
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted, one_line
from extractor.transcript.turns import Turn

# The command that a lesson's wording is tied to. Only English is read.

_PROGRAMS = (
    "git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|python3?|pytest|cargo|docker(?:-compose)?|kubectl|helm|"
    "terraform|sudo|rm|sed|grep|curl|wget|brew|apt(?:-get)?|mvn|gradle|jest|eslint|prettier|tsc|p?kill(?:all)?|[a-z]+-cli"
)
_SMALL_WORDS = (
    "an?|the|and|or|but|to|in|on|for|with|without|when|unless|until|before|after|if|as|at|from|by|of|is|it|that|this|"
    r"them|your|here|there|again|any\w*|\w+ly|instead|since|because|so|yourself|use|run|ever|please|must|should"
)
_FORBIDS = r"(?:never|do not|don['’]t|avoid|stop|must not|should not)(?: ever)?"
_FORBIDDEN = re.compile(
    rf"(?i:\b{_FORBIDS} (?:(?:use|using|run|running|call|calling) )?"
    r"|\b(?:not|never|instead of|rather than) (?:with |using |running )?)(?:a |the )?(?:bare |plain |raw )?"
    rf"(?:`(?P<quoted>[^`]+)`|(?P<bare>(?:{_PROGRAMS})(?: (?!(?:{_SMALL_WORDS}|commands?)\b)[\w:=-]+| \.(?!\w)){{0,3}})"
    r"(?![\w/-]|\.\w))(?P<rest>.*)"
)
_AT_TIMES = re.compile(r"\b(?:unless|until|without|before|except|when|while|if)\b", re.IGNORECASE)
_IN_PLACES = re.compile(r"[^.;,]*\b(?:for|on|to|against|inside|outside|in(?! (?:this|the) (?:repo|project)))\b")
# Deeds that go by another name than their command.
_DEEDS = {
    rf"{_FORBIDS} force[- ]push": "git push --force",
    rf"{_FORBIDS} amend": "git commit --amend",
    rf"{_FORBIDS} (?:(?!push)\w+ ){{0,3}}`?--no-verify": "git commit --no-verify",
    r"(?=.*\b(?:PRs?|pull requests?)\b).*\b(?:never|not|don['’]t)\b(?: \w+){0,5} drafts?": "gh pr create --draft",
}
_PULL_REQUEST = r"(?:PR|pull request)s?"
_MOMENTS = {
    "git commit": r"commit(?:s|ting)?",
    "git push": r"push(?:es|ing)?",
    "gh pr merge": rf"merg(?:e|ing)(?: \w+)? {_PULL_REQUEST}",
    "gh pr create": _PULL_REQUEST,
    "npm publish": r"publish(?:ing)? to npm",
    "gh release create": r"releas(?:e|ing)",
}
_LEADS_IN = (
    r"(?:\b(?:before|when|whenever|after|prior to)\b(?: [\w'’,-]+){0,6}? |\b(?:every|each|conventional) "
    rf"|(?:^|[.;] )(?:always |only |{_FORBIDS} )?(?:(?:open|create|write|keep|sign) )?(?:an? )?)(?:git )?"
)
# What may follow, so that a push notification or a release branch is not taken for the deed.
_LEADS_OUT = rf"(?=$| ?[^\w -]| (?:{_SMALL_WORDS}|only|changes|code|work|straight)\b)"
_ITS_TEXT = r"(?:message|title|description|body)"


def command_to_block(text: str) -> str:
    """A command that the lesson forbids outright."""
    command, rest = _forbidden(text)
    return "" if _AT_TIMES.search(text) or _IN_PLACES.match(rest) else command


def command_to_remind_at(text: str) -> str:
    """A command that the lesson forbids only at times, or the first of commit, push and the like that it bears on."""
    plain = text.replace("`", "")
    named = (
        command
        for command, deed in _MOMENTS.items()
        if re.search(rf"{_LEADS_IN}{deed}{_LEADS_OUT}|\b{_FORBIDS} {deed}\b|\b{deed} {_ITS_TEXT}", plain, re.I)
    )
    return _forbidden(text)[0] or next(named, "")


def _forbidden(text: str) -> tuple[str, str]:
    """The command, and the words after it."""
    for pattern, command in _DEEDS.items():
        if found := re.search(rf"\b{pattern}(.*)", text, re.IGNORECASE):
            return command, found[1]
    if not (found := _FORBIDDEN.search(text)):
        return "", ""
    # Backticks also hold code and file names, so they need a known program, a flag or the verb "run".
    quoted = found["quoted"] or ""
    looks_it = re.match(rf"(?:{_PROGRAMS})(?: |$)|[\w./-]+ (?:[\w-]+ )*--?\w", quoted)
    is_run = re.search(r"\brun(?:ning)? `", text[: found.start("rest")], re.IGNORECASE)
    return found["bare"] or (quoted if looks_it or is_run else ""), found["rest"]


class Published(Struct, frozen=True):
    """A rule as the hook knows it."""

    id: str
    text: str
    folders: list[str]  # The project's root and its known worktrees. Empty for everywhere.
    agents: list[str]  # Empty for all.
    guard: Guard | None = None


def checked_guard(parts: Parts) -> Guard:
    """Build the guard that the user or a model asks for. Raise UsageError, with the reason, if it cannot be had."""
    try:
        language.check(parts)
        for name, values in parts.items():
            if any(redact(value) != value for value in values):
                raise GuardError(f"The value of --{name} holds a secret.", name)
    except GuardError as error:
        raise UsageError("usage", str(error), _example_for(error.flag)) from None
    return Guard.of({name: list(dict.fromkeys(map(one_line, values))) for name, values in parts.items()})


def _example_for(flag: str) -> str:
    if flag in (language.AFTER_EDIT, language.UNLESS_EDITED):
        return f'Give a pattern of paths, as in --{flag} "src/**".'
    if flag == language.CONTAINING:
        return f'Give a few words, as in --{flag} "production".'
    if flag:
        return f'Give its first words, as in --{flag} "git push".'
    return 'Give one whole guard, as in --remind "git push" --unless-ran "make test".'


def checked(kind: GuardKind, command: str) -> Guard:
    return checked_guard({kind: [command]})


def suggested(text: str) -> Guard | None:
    """The guard for a lesson that is tied to a command."""
    try:
        if command := command_to_block(text):
            return checked("block", command)
        return checked("remind", command) if (command := command_to_remind_at(text)) else None
    except UsageError:
        return None


def publish(state: Path, rules: Iterable[Published]) -> None:
    """Replace, in one step, all that the hook knows."""
    rows = [
        {
            "id": rule.id,
            "text": rule.text,
            "folders": sorted({name for folder in rule.folders for name in names_of(folder)}),
            "agents": rule.agents,
            "guard": rule.guard.text if rule.guard else "",
        }
        for rule in rules
    ]
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=state, prefix=".") as folder:
        draft = Path(folder, RULES_FILE)
        draft.write_bytes(msgspec.json.encode(rows))
        draft.replace(state / RULES_FILE)


def stops(state: Path, id: str = "*") -> dict[str, int]:
    """How many commands each rule's guard has stopped, by the rule's id."""
    counts: Counter[str] = Counter()
    for file in state.glob(f"{STOPS_FOLDER}/{id}.*"):
        counts[file.name.rpartition(".")[0]] += file.stat().st_size
    return dict(counts)


# Telling the hook which rules are in force.


def publish_rules(db: Db, projects: Projects, state: Path) -> None:
    """Each as it stands in its files. One that the user deleted from them is not handed back to the agent."""
    if not (rules.every(db) or (state / RULES_FILE).exists()):
        return
    published = []
    for rule in rules.active(db):
        folders = (
            []
            if rule.project == EVERYWHERE
            else [each for each in projects.aliases(rule.project) if each.startswith("/")]
        )
        if (text := as_it_stands(Editor(), rule)) and (folders or rule.project == EVERYWHERE):
            published.append(Published(rule.id, redact(text), sorted(folders), rule.only_for, rule.guard))
    publish(state, published)


# What a guard would have stopped, had it been there.

MOST_EXAMPLES = 3


class Replay(Struct):
    commands: int = 0  # All that were tried.
    stopped: int = 0
    sessions: int = 0  # Those in which it stopped one.
    examples: list[str] = []

    def __str__(self) -> str:
        if not self.commands:
            return "There are no past commands to try the guard on."
        past = counted(self.commands, "past command")
        if not self.stopped:
            return f"The guard would have stopped none of {past}."
        summary = f"The guard would have stopped {self.stopped:,} of {past}, in {counted(self.sessions, 'session')}:"
        return "\n  ".join([summary, *self.examples])


def replay(guard: Guard, sessions: Iterable[Iterable[Turn]]) -> Replay:
    result = Replay()
    for turns in sessions:
        scripts = list(filter(None, map(shell_command, turns)))
        met = [script for script in scripts if matches(simple_commands(guard.command)[0], commands_run(script))]
        stopped = met if guard.kind == "block" else met[:1]
        result.commands += len(scripts)
        result.stopped += len(stopped)
        result.sessions += bool(stopped)
        examples = (clip(one_line(redact(script)), 160) for script in stopped[:MOST_EXAMPLES])
        result.examples = list(dict.fromkeys([*result.examples, *examples]))[:MOST_EXAMPLES]
    return result
