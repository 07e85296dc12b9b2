"""Puts a new or changed rule into files: it updates the lines that the rule has, and adds those that it lacks."""

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from extractor import git
from extractor.agents.agent import Disk, is_bare, real
from extractor.agents.hook_check import hooks_now
from extractor.agents.known import agent_named, agents_here, loaded
from extractor.agents.placement import Placement, Placer, hidden_by
from extractor.agents.unfit import check_size, why_generated, why_unfit
from extractor.errors import ExtractorError
from extractor.hook.lines import read_text, unwrapped
from extractor.notes.editor import Editor
from extractor.rules import files
from extractor.rules.files import FileLine
from extractor.rules.lines import find_item, line_for, start_of_words
from extractor.rules.whereabouts import LineFinder, Whereabouts, checkout_holding, files_now, scope_of, written_wording
from extractor.store import rules, usage
from extractor.store.database import Db
from extractor.store.rules import EVERYWHERE, Change, Rule, RuleFile
from extractor.transcript.projects import Projects

_FATES: dict[files.Fate, str] = {
    "removed": "is removed",
    "unmarked": "is an ordinary line again, with no guard. Agents load it until you delete it",
    "edited": "was edited, so it stays, and agents load it until you delete it",
}


class RuleResult(Struct):
    rule: Rule
    done: list[str] = []  # What was written where.
    cautions: list[str] = []  # What the owner should know before saying yes.
    unreached: dict[str, str] = {}  # The agents that do not get it now, each with the reason.

    @property
    def remarks(self) -> list[str]:
        return [*self.done, *self.cautions]


def is_outdated(rule: Rule, now: Whereabouts) -> bool:
    """Say whether a line of the rule has an earlier wording or guard, or the escapes of release 0.1."""
    guard = now.guard.text if now.guard else ""
    for path, line in now.lines.items():
        text = read_text(str(path)) or ""
        if written_wording(rule, line) and start_of_words(text, line, now.text) is None:
            return True
        if line.guard != guard and line.guard in rule.outdated_guards:
            return True
    return False


def take_out_lines(editor: Editor, rule: Rule, paths: list[Path]) -> tuple[list[str], bool]:
    """Take the rule out of these files. Return what became of each line, and whether one stays."""
    records = {Path(file.path): file for file in files_now(rule, paths)}
    fates = {path: files.take_out(editor, records[path], rule) for path in paths}
    return [f"Its line in {path} {_FATES[fate]}." for path, fate in fates.items()], "edited" in fates.values()


class RuleWriter:
    """Writes `rule` in the place of `old`, and fills in its files and agents. All is checked before any is written."""

    def __init__(
        self, db: Db, projects: Projects, editor: Editor, state: Path, old: Rule, rule: Rule, now: Whereabouts
    ) -> None:
        self._db = db
        self._projects = projects
        self._editor = editor
        self._hooks = hooks_now(state)
        self._old = old
        self._rule = rule
        self._now = now
        self._scope = scope_of(projects, rule)
        self._result = RuleResult(rule)
        self._root: Path | None = None

    def write_anew(self, named: list[str], file: Path | None, in_place: FileLine | None) -> RuleResult:
        """Write a rule that is new, or has moved, for the agents that are `named` or else for those in use."""
        rule = self._rule
        rule.only_for = sorted({*self._old.only_for, *named})
        rule.files, rule.agents = [], {}
        rule.absence, rule.ended_in, rule.ended_on = None, [], []
        agents = rule.only_for or self._agents_in_use()
        self._write(agents, agents, file, in_place)
        if not (rule.files or rule.agents):
            raise _nowhere(self._result.unreached)
        return self._result

    def update(self, named: list[str], file: Path | None, in_place: FileLine | None, *, puts_back: bool) -> RuleResult:
        """Update a rule's lines, and extend it to the `named` agents. With `puts_back`, replace lines that are gone."""
        rule = self._rule
        if rule.only_for:
            rule.only_for = sorted({*rule.only_for, *named})
        agents = sorted({*rule.agents, *named}) or self._agents_in_use()
        placer = self._write(agents, agents if puts_back else named, file, in_place)
        self._result.cautions += [f"It reaches {agent} already." for agent in named if placer.is_served(agent)]
        if puts_back:
            self._put_back_elsewhere()
        elif self._now.absence and not (named or file):
            fix = f"`extractor rules approve {rule.id}` writes it here, or updates it on the branch that has it."
            self._result.cautions.append(f"Its line is not in {self._now.absence.path} now. {fix}")
        return self._result

    def _write(self, agents: list[str], to_reach: list[str], file: Path | None, in_place: FileLine | None) -> Placer:
        """Bring the rule's lines up to date, and add lines for those of its `agents` that are still `to_reach`."""
        rule = self._rule
        self._root = self._find_root(file, has_agents=bool(agents))
        present = self._lines_that_belong(file)
        users_line = None
        if to_reach and not present and not file:
            users_line = in_place or self._identical_line(agents)
        if users_line:
            present.append(users_line.path)
        line = line_for(rule.id, rule.text, rule.guard_text)
        placer = Placer(self._root, line, agents, present, self._other_projects(), self._hooks.working)
        placement = self._placement_in(file, placer) if file else self._placement(placer, to_reach)
        kept = [path for path in present if path in self._now.lines and self._stays(path, placer, placement, file)]
        self._check_rewriting(kept, placer)

        added = self._add_lines(placement, users_line, placer)
        leaving = [path for path in self._now.lines if path not in kept]
        self._result.done += take_out_lines(self._editor, self._old, leaving)[0]
        self._rewrite(kept)
        if kept or to_reach or file:
            rule.files = [*self._records_of(kept), *added]
            rule.absence = None
        self._note_agents(agents, placement)
        return placer

    def _lines_that_belong(self, file: Path | None) -> list[Path]:
        """Return the files whose line may stay. A rule with a new scope keeps only one in the file that is named."""
        if scope_of(self._projects, self._old) == self._scope:
            return list(self._now.lines)
        return [path for path in self._now.lines if file and real(path) == real(file)]

    def _agents_in_use(self) -> list[str]:
        """Return the agents that the logs show in the rule's project, or else those of which there is a sign."""
        logged = {
            agent
            for project, agent in usage.agents_by_project(self._db)
            if self._scope in (EVERYWHERE, self._projects.of(project).root)
        }
        if self._scope == EVERYWHERE:
            return sorted({*logged, *agents_here(None)})
        return sorted(logged or agents_here(Path(self._scope)))

    def _other_projects(self) -> list[Path]:
        roots = [project.root for project in self._projects.all() if project.root.startswith("/")]
        return [Path(root) for root in roots if root != self._scope]

    def _find_root(self, file: Path | None, *, has_agents: bool) -> Path | None:
        """Return the folder whose files take the rule, or None for the user's level."""
        rule = self._rule
        if rule.project == EVERYWHERE:
            return None
        root = LineFinder(self._projects).home_of(rule)
        if root and not is_bare(root):
            return root
        some_file = file or next(iter(self._now.lines), None)
        if some_file:
            if root:
                rule.checkout = checkout_holding(some_file)
            return some_file.parent
        if root:
            message = f"{root} is a bare repository, and has no worktree named after its main branch."
            raise ExtractorError("no_rules_file", message, "Name an instruction file in a worktree with --file.")
        if has_agents:
            message = f"The folder of {self._projects.of(rule.project).name} is not on this machine."
            raise ExtractorError("no_rules_file", message, "Name it with --project, or the file with --file.")
        raise _nowhere({})

    def _identical_line(self, agents: list[str]) -> FileLine | None:
        """Find a line that says the very same already, so that it gets no twin."""
        for agent in agents:
            for path, text in loaded(agent, self._root).items():
                place = find_item(text, self._rule.text)
                if place and (not self._root or path.is_relative_to(self._root)):
                    self._rule.text = unwrapped(text[place[0] : place[1]])
                    return FileLine(path, text.count("\n", 0, place[0]) + 1, self._rule.text)
        return None

    def _placement(self, placer: Placer, to_reach: list[str]) -> Placement:
        """Choose the files. In a repository they serve teammates' agents too, unless the user named some agents."""
        if not to_reach:
            return Placement()
        is_shared = bool(self._root and checkout_holding(self._root / "AGENTS.md")) and not self._rule.only_for
        placement = placer.place(to_reach, for_teammates=is_shared)
        self._result.cautions += [f"It goes to another file, since {reason}." for reason in placement.avoided]
        return placement

    def _placement_in(self, file: Path, placer: Placer) -> Placement:
        """Check the file that the user named, and see whom it reaches."""
        check_size(file)
        if real(file) in map(real, placer.present):
            return Placement()
        hidden = [] if file.exists() else hidden_by(file)
        if hidden:
            message = f"Creating {file} would switch off {hidden[0]}."
            raise ExtractorError("hides_instructions", message, "Leave --file out, or name that file.")
        objection = placer.objection_to(file)
        if objection:
            raise ExtractorError("unfit_file", f"The rule was not written: {objection}.", "Leave --file out.")
        loading = placer.agents_that_load(file)
        others = [agent for agent in placer.agents if agent not in loading and not placer.is_served(agent)]
        return Placement({file: loading}, dict.fromkeys(others, f"it does not load {file}"))

    def _stays(self, path: Path, placer: Placer, placement: Placement, file: Path | None) -> bool:
        """Say whether an existing line stays beside the new ones. `file` is where the user asked to move the rule."""
        if file:
            return real(path) == real(file) or placer.is_needed(path, [file])
        is_only_for_teammates = not placer.is_needed(path, [])
        return is_only_for_teammates or placer.is_needed(path, list(placement.files))

    def _check_rewriting(self, paths: list[Path], placer: Placer) -> None:
        """Refuse a new wording or guard for which an agent would cut or drop a file."""
        for file in self._records_of(paths):
            path = Path(file.path)
            text = files.rewritten(read_text(file.path) or "", file, self._old, self._rule)
            _refuse_if(placer.harm_of(path, Disk({path: text})))

    def _add_lines(self, placement: Placement, users_line: FileLine | None, placer: Placer) -> list[RuleFile]:
        """Write the new lines: all of them, or none."""
        rule = self._rule
        added: list[RuleFile] = []
        try:
            if users_line:
                added += self._take_over(users_line, placer)
            for path, agents in placement.files.items():
                added.append(files.add_line(self._editor, path, rule, rules.active(self._db)))
                self._result.done.append(f"Added the rule to {path}{_for(agents)}.")
                self._warn_if_it_stays_here(path)
        except ExtractorError:
            written = replace(rule, history=[Change(time.time(), "approved", rule.text)])
            for file in added:
                files.take_out(self._editor, file, written)
            raise
        return added

    def _take_over(self, users_line: FileLine, placer: Placer) -> list[RuleFile]:
        """Mark the user's line as the rule. In a file that we must not write to, it can be guarded but not reworded."""
        path = users_line.path
        trial = Editor(dry_run=True)
        files.take_over(trial, users_line, self._rule)
        changed = Disk({path: (trial.read(path) or b"").decode("utf-8-sig", "replace")})
        objection = why_unfit(path, self._root, placer.other_projects) or placer.harm_of(path, changed)
        if objection and self._rule.text == users_line.words:
            self._result.cautions.append(f"It is written already, and that line is left unmarked: {objection}.")
            return []
        _refuse_if(objection)
        file = files.take_over(self._editor, users_line, self._rule)
        if self._rule.text == users_line.words:
            self._result.done.append(f"Your line in {path}:{users_line.number} is now the rule.")
        else:
            self._result.done.append(f"It takes the place of “{users_line.words}” in {path}:{users_line.number}.")
        return [file]

    def _warn_if_it_stays_here(self, path: Path) -> None:
        """Say so if other clones will not get a line that was just added."""
        checkout = checkout_holding(path)
        if self._root and checkout and git.is_ignored(path, checkout):
            self._result.cautions.append(f"It will not reach other clones through {path}, which git ignores.")

    def _rewrite(self, paths: list[Path]) -> None:
        """Bring the lines in these files up to date, but for a generated file and words that were edited by hand."""
        old, rule = self._old, self._rule
        for file in self._records_of(paths):
            path = Path(file.path)
            generated = why_generated(path, self._root)
            if generated:
                self._result.cautions.append(f"One line of it is left to the generator, since {generated}.")
                continue
            change = partial(files.rewritten, file=file, old=old, new=rule)
            if files.edit_text(self._editor, path, change):
                self._result.done.append(f"Updated its line in {path}.")
            line = self._now.lines[path]
            if not written_wording(old, line) and line.words != rule.text:
                stays = f"so it stays as it is there: “{line.words}”"
                self._result.cautions.append(f"It was edited by hand in {path}, {stays}")

    def _records_of(self, paths: list[Path]) -> list[RuleFile]:
        """Return what is known of these files, which have the rule's line."""
        return [file for file in files_now(self._old, list(self._now.lines)) if Path(file.path) in paths]

    def _note_agents(self, agents: list[str], placement: Placement) -> None:
        """Note the agents that the rule reaches. The hook stands in for one that no file can reach."""
        reached = [agent for agent in agents if agent not in placement.unreached or agent_named(agent).hooks]
        self._rule.agents = dict.fromkeys(reached, time.time()) | self._rule.agents
        for agent, reason in placement.unreached.items():
            if agent in self._hooks.working:
                self._result.cautions.append(f"The hook gives it to {agent} on this machine, since {reason}.")
                continue
            self._result.unreached[agent] = reason
            caution = f"It does not reach {agent}: {reason}."
            fix = self._hooks.fixes.get(agent)
            self._result.cautions.append(f"{caution} The hook could give it. {fix}" if fix else caution)

    def _put_back_elsewhere(self) -> None:
        """Write the line again in the other checkouts in which it was ended."""
        rule = self._rule
        for checkout in map(Path, rule.ended_in):
            for path in _same_files_in(checkout, rule.files, self._root):
                if path.exists() and not why_unfit(path, checkout):
                    files.add_line(self._editor, path, rule, [])
                    self._result.done.append(f"Added the rule to {path}.")
        rule.ended_in, rule.ended_on = [], []


def _same_files_in(checkout: Path, records: Iterable[RuleFile], root: Path | None) -> list[Path]:
    paths = [Path(file.path) for file in records]
    return [checkout / path.relative_to(root) for path in paths if root and path.is_relative_to(root)]


def _for(agents: list[str]) -> str:
    return f", for {', '.join(agents)}" if agents else ""


def _refuse_if(objection: str) -> None:
    if objection:
        raise ExtractorError("unfit_file", f"The rule was not written: {objection}.", "Shorten or reword it.")


def _nowhere(unreached: dict[str, str]) -> ExtractorError:
    why = "; ".join(f"for {agent}, {reason}" for agent, reason in unreached.items())
    message = f"There is no file in which an agent would load it: {why or 'no agent is known here'}."
    return ExtractorError("no_rules_file", message, "Name an agent with --agent, or the file with --file.")
