"""Writes the post-mortem of a significant failure. What the transcript does not show is left as an open question."""

import re
from datetime import date
from pathlib import Path

from extractor.bundled import bundled
from extractor.lessons.filing import reminder_of
from extractor.notes.editor import Editor
from extractor.notes.entries import escape
from extractor.notes.locate import Notebook
from extractor.rules.wording import is_clean
from extractor.settings import Settings
from extractor.sources.openclaw_settings import local_time
from extractor.store.findings import Finding
from extractor.transcript.incidents import MODEL_JUDGE, Incident
from extractor.transcript.redaction import redact_known
from extractor.wording.risky import defused, is_risky
from extractor.wording.words import terms

WORDS_IN_NAME = 6


def postmortem_path(notebook: Notebook, finding: Finding) -> Path:
    """Name the file by the day, the first telling words of the summary, and the finding's id."""
    incident = finding.incident
    words = re.findall(r"[a-z]{3,14}", redact_known(f"{incident.session.project} {incident.summary}").lower())
    telling = list(dict.fromkeys(word for word in words if terms(word)))
    name = "-".join([finding.day, *telling[:WORDS_IN_NAME], finding.id])
    return notebook.side_folder / "postmortems" / f"{name}.md"


def write_postmortem(settings: Settings, editor: Editor, notebook: Notebook, finding: Finding) -> None:
    """Write the finding's post-mortem, unless the file is there already. That one is the user's to keep."""
    finding.postmortem = finding.postmortem or str(postmortem_path(notebook, finding))
    page = _page(settings, finding).encode()
    editor.update(Path(finding.postmortem), lambda old: page if old is None else None, within=notebook.required_folder)
    finding.has_postmortem = True


def _page(settings: Settings, finding: Finding) -> str:
    import frontmatter  # Slow to load, and few runs need it.

    incident = finding.incident
    project = incident.session.project
    template = bundled("notes_templates/postmortem.md").read_text(encoding="utf-8")
    body = template.format(
        title=escape(f"{project}, {finding.day}"),
        summary=_as_text(incident.summary),
        timeline=_timeline(settings, incident),
        cause=_account(incident, incident.cause) or _open_question("why did it happen?"),
        fix=_account(incident, incident.fix) or _open_question("how was it put right?"),
        prevention=_prevention(finding) or _open_question("what would stop it from happening again?"),
    )
    post = frontmatter.Post(
        body,
        incident=finding.id,
        date=date.fromisoformat(finding.day),
        project=escape(project),
        agent=incident.session.agent,
        severity=incident.severity,
        note=Path(finding.note).name,
    )
    return f"{frontmatter.dumps(post, sort_keys=False)}\n"


def _timeline(settings: Settings, incident: Incident) -> str:
    """List what was said around the mistake, in order and with each turn once."""
    by_turn = {(said.time, said.line, said.role): said for said in [*incident.context, *incident.evidence]}
    lines = []
    for _, said in sorted(by_turn.items()):
        when = local_time(settings, incident.session.agent, said.time)
        lines.append("- " + escape(f"{when:%H:%M} {said.speaker}: “{defused(said.text)}” ({said.place})"))
    return "\n".join(lines)


def _account(incident: Incident, text: str) -> str:
    """Give a cause or a fix. The offline judge only quotes, so its text is shown as the agent's."""
    if not text or incident.judge == MODEL_JUDGE:
        return _as_text(text)
    return _as_text(f"The agent said: “{text.strip('“”')}”")


def _prevention(finding: Finding) -> str:
    guidance = reminder_of(finding).guidance
    return _as_text(guidance) if is_clean(guidance) and not is_risky(guidance) else ""


def _open_question(question: str) -> str:
    return f"Open question: {question} The transcript does not show it."


def _as_text(text: str) -> str:
    """Make text safe for a page that an agent may load."""
    return escape(defused(text))
