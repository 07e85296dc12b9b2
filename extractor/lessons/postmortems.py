"""Post-mortems for significant failures. What the transcript does not show is left as an open question."""

from datetime import date
from pathlib import Path

from extractor.bundled import bundled
from extractor.lessons.candidates import is_clean
from extractor.lessons.guidance import guidance_of
from extractor.notes.entries import escape
from extractor.stages.context import Run
from extractor.stages.writing import postmortem_path
from extractor.store.findings import Finding
from extractor.store.news import News
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact


def write_postmortem(run: Run, finding: Finding) -> None:
    """Write it once. A file that is there already is the user's to keep."""
    session = finding.incident.session
    finding.postmortem = finding.postmortem or str(postmortem_path(run.notebook_for(session), finding))
    page = _page(run, finding).encode()
    run.editor.update(Path(finding.postmortem), lambda old: page if old is None else None)
    finding.has_postmortem = True
    words = f"Post-mortem for a significant failure in {redact(session.project)} on {finding.day}."
    run.add_news(News("postmortem", words, finding.postmortem, session.project, session.folder))


def _page(run: Run, finding: Finding) -> str:
    import frontmatter

    incident = finding.incident
    project = redact(incident.session.project)

    def told(text: str, question: str) -> str:
        if not text:
            return f"Open question: {question} The transcript does not show it."
        return escape(text if incident.judge == "claude" else f"The agent said: “{text.strip('“”')}”")

    def step(one: Evidence) -> str:
        when = run.local(incident.session, one.time)
        return "- " + escape(redact(f"{when:%H:%M} {one.speaker}: “{one.text}” ({one.place})"))

    guidance = guidance_of(incident)
    turns = {(one.time, one.line, one.role): one for one in [*incident.context, *incident.evidence]}
    body = (
        bundled("notes_templates/postmortem.md")
        .read_text(encoding="utf-8")
        .format(
            title=escape(f"{project}, {finding.day}"),
            summary=escape(incident.summary),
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
