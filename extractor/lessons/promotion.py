"""Staging candidates as proposals, in `pending-rules.md`. Nothing here reaches an agent unless the user opted in."""

from collections.abc import Iterable
from pathlib import Path

from extractor.bundled import bundled
from extractor.lessons import rules
from extractor.lessons.candidates import Support, support_for
from extractor.notes.entries import escape
from extractor.notes.errors import NoteError
from extractor.stages.context import Run
from extractor.store import candidates
from extractor.store.news import Kind, News
from extractor.transcript.redaction import MASK, redact
from extractor.transcript.text import clip

PENDING = "pending-rules.md"


def stage(run: Run, changed: Iterable[Support], *, quietly: bool = False) -> None:
    """Propose the candidates that now have all they need, and take back those that no longer do."""
    folders = set()
    for support in changed:
        before = support.candidate.state
        try:
            if before in ("open", "proposed", "stated"):
                _settle(run, support, quietly)
        except NoteError as error:
            run.warn(error)
        candidates.save(run.db, support.candidate)
        if "proposed" in (before, support.candidate.state) and not quietly:
            folders.add(support.candidate.extras)
    for folder in sorted(folders):
        rewrite_pending(run, folder)


def _settle(run: Run, support: Support, quietly: bool) -> None:
    candidate = support.candidate
    if not support.sightings or support.lacks:
        candidate.state = "open"
    elif rules.is_stated_already(run.editor, support):
        candidate.state = "stated"
    elif not quietly and run.settings.config.rules.write_directly and _may_skip_approval(support):
        rules.approve(run.editor, support, rule := rules.draft(support))
        words = f"New rule: {rule.text} To take it out: extractor rules undo {candidate.id}"
        tell(run, "rule", support, words, rule.files[0])
    elif candidate.state != "proposed":
        candidate.state = "proposed"
        if not quietly:
            words = f"Proposed: {support.words()} To add it: extractor rules approve {candidate.id}"
            tell(run, "proposal", support, words, str(Path(candidate.extras, PENDING)))


def _may_skip_approval(support: Support) -> bool:
    """A high-severity pattern, which the human corrected, with nothing masked in its evidence."""
    evidence = support.evidence
    is_clean = any(one.role == "user" for one in evidence) and not any(MASK in one.text for one in evidence)
    is_severe = support.recurs and support.severity == "high"
    return is_severe and is_clean and not support.candidate.was_undone and bool(rules.rules_files(support))


def tell(run: Run, kind: Kind, support: Support, text: str, path: str) -> None:
    session = support.best.session
    run.add_news(News(kind, text, path, session.project, session.folder))


def rewrite_pending(run: Run, folder: str) -> None:
    proposed = [support_for(run.db, each) for each in candidates.in_state(run.db, "proposed") if each.extras == folder]
    proposals = "\n".join(_proposal(support) for support in proposed if support.sightings)
    template = bundled(f"notes_templates/{PENDING}").read_text(encoding="utf-8")
    page = template.format(proposals=proposals or "Nothing is waiting.\n").encode()
    try:
        run.editor.update(Path(folder, PENDING), lambda old: page if old != page and (old or proposals) else None)
    except NoteError as error:
        run.warn(error)


def _proposal(support: Support) -> str:
    lines = [
        f"## {support.id}: [{support.tag}] {escape(support.text)}",
        "",
        escape(f"Project: {support.project}. {support.seen} Severity: {support.severity}."),
        "",
    ]
    lines += [
        "- " + escape(redact(f"{sighting.day}, {one.speaker}: “{clip(one.text, 200)}” ({one.place})"))
        for sighting in support.sightings[-5:]
        for one in sighting.evidence
    ]
    return "\n".join([*lines, ""])
