"""A rule's guard as it is stored and shown. What it means is in `extractor.hook`."""

from typing import Literal

from msgspec import Struct

from extractor.hook import language
from extractor.hook.guard import either
from extractor.hook.language import Parts

GuardKind = Literal["block", "remind", "finish"]

_MOST_TEXTS_IN_A_CLAUSE = 3


class Guard(Struct, frozen=True, omit_defaults=True):
    """Says when the agent is stopped, and on which conditions. The values of one field are alternatives."""

    kind: GuardKind
    command: str  # Empty for "finish".
    other_commands: tuple[str, ...] = ()
    after_run: tuple[str, ...] = ()
    after_edit: tuple[str, ...] = ()
    unless_ran: tuple[str, ...] = ()
    unless_edited: tuple[str, ...] = ()
    containing: tuple[str, ...] = ()

    @classmethod
    def of(cls, parts: Parts) -> "Guard":
        """Build a guard from parts that have been checked."""
        kind: GuardKind = "finish"
        if language.BLOCK in parts:
            kind = "block"
        elif language.REMIND in parts:
            kind = "remind"
        first, *others = parts.get(kind, [""])
        conditions = {_field(name): tuple(parts.get(name, [])) for name in language.CONDITIONS}
        return cls(kind, first, tuple(others), **conditions)

    @classmethod
    def parse(cls, text: str) -> "Guard":
        """Read a guard's text form. Raise GuardError if it cannot be understood."""
        return cls.of(language.parse(text))

    @property
    def commands(self) -> tuple[str, ...]:
        """The commands before which it acts."""
        return () if self.kind == "finish" else (self.command, *self.other_commands)

    @property
    def needs_earlier_command(self) -> bool:
        """Whether it asks for one command before another. Only then can a log show that its rule was kept."""
        return bool(self.commands and self.unless_ran and not self.unless_edited)

    @property
    def parts(self) -> Parts:
        """The guard in the form that the hook works with."""
        moment = language.AT_FINISH if self.kind == "finish" else self.kind
        parts = {moment: list(self.commands)}
        for name in language.CONDITIONS:
            values = getattr(self, _field(name))
            if values:
                parts[name] = list(values)
        return parts

    @property
    def text(self) -> str:
        """The guard on one line, as it is committed beside its rule."""
        return language.as_text(self.parts)

    @property
    def arguments(self) -> list[str]:
        """The arguments that give a rule this guard. `shlex.join` makes them safe to paste into a shell."""
        arguments = []
        for name, values in self.parts.items():
            if not values:
                arguments.append(f"--{name}")
            for value in values:
                arguments += [f"--{name}", value]
        return arguments

    @property
    def sentence(self) -> str:
        """What the guard does, as a plain sentence for a person."""
        if self.kind == "block":
            action = f"Blocks {either(self.commands)}"
        elif self.kind == "remind":
            action = f"Holds back {either(self.commands)} once a session"
        else:
            action = "Holds the agent back once a session as it finishes"
        clauses = [action]
        subject = "its reply" if self.kind == "finish" else "the command"
        has_many_texts = len(self.containing) > _MOST_TEXTS_IN_A_CLAUSE
        if has_many_texts:
            clauses.append(f"if {subject} contains any of {len(self.containing)} texts")
        elif self.containing:
            clauses.append(f"if {subject} contains {either(self.containing)}")
        after = _actions(self.after_run, self.after_edit)
        if after:
            clauses.append(f"once the agent has {after}")
        if self.unless_ran or self.unless_edited:
            unless = _actions(self.unless_ran, self.unless_edited, " since" if after else "")
            clauses.append(f"unless {'it' if after else 'the agent'} has {unless}")
        sentence = ", ".join(clauses) + "."
        return f"{sentence} Those texts: {either(self.containing)}." if has_many_texts else sentence


def _field(flag: str) -> str:
    return flag.replace("-", "_")


def _actions(commands: tuple[str, ...], globs: tuple[str, ...], after_commands: str = "") -> str:
    actions = []
    if commands:
        actions.append(f"run {either(commands)}{after_commands}")
    if globs:
        actions.append("edited a file" if "**" in globs else f"edited {either(globs)}")
    return " or ".join(actions)
