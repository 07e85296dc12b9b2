"""Post-mortems for significant failures. What the transcript does not show is left as an open question."""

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
from extractor.sources.clock import local_time
from extractor.store.findings import Finding
from extractor.store.news import News
from extractor.transcript.incidents import MODEL, Evidence
from extractor.transcript.redaction import redact
from extractor.wording.words import terms


def postmortem_path(notebook: Notebook, finding: Finding) -> Path:
    incident = finding.incident
    words = re.findall(r"[a-z]{3,14}", redact(f"{incident.session.project} {incident.summary}").lower())
    telling = dict.fromkeys(word for word in words if terms(word))
    return notebook.extras / "postmortems" / f"{'-'.join([finding.day, *list(telling)[:6], finding.id])}.md"


def write_postmortem(settings: Settings, editor: Editor, notebook: Notebook, finding: Finding) -> News:
    """Write it once. A file that is there already is the user's to keep."""
    session = finding.incident.session
    finding.postmortem = finding.postmortem or str(postmortem_path(notebook, finding))
    page = _page(settings, finding).encode()
    editor.update(Path(finding.postmortem), lambda old: page if old is None else None, within=notebook.anchor)
    finding.has_postmortem = True
    words = f"Post-mortem for a significant failure in {redact(session.project)} on {finding.day}."
    return News.of(session, "postmortem", words, finding.postmortem)


def _page(settings: Settings, finding: Finding) -> str:
    import frontmatter

    incident = finding.incident
    project = redact(incident.session.project)

    def told(text: str, question: str) -> str:
        if not text:
            return f"Open question: {question} The transcript does not show it."
        return escape(text if incident.judge == MODEL else f"The agent said: “{text.strip('“”')}”")

    def step(one: Evidence) -> str:
        when = local_time(settings, incident.session.agent, one.time)
        return "- " + escape(redact(f"{when:%H:%M} {one.speaker}: “{one.text}” ({one.place})"))

    guidance = reminder_of(finding).guidance
    turns = {(one.time, one.line, one.role): one for one in [*incident.context, *incident.evidence]}
    body = (
        bundled("notes_templates/postmortem.md")
        .read_text(encoding="utf-8")
        .format(
            title=escape(f"{project}, {finding.day}"),
            summary=escape(redact(incident.summary)),
            timeline="\n".join(step(turns[place]) for place in sorted(turns)),
            cause=told(incident.cause, "why did it happen?"),
            fix=told(incident.fix, "how was it put right?"),
            prevention=escape(guidance)
            if guidance and is_clean(guidance)
            else told("", "what would stop it from happening again?"),
        )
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
