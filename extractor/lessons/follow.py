"""The lessons stage of a run: what follows from the findings that were just settled."""

from extractor.errors import ExtractorError
from extractor.lessons import promotion
from extractor.lessons.candidates import Support, is_clean
from extractor.lessons.postmortems import write_postmortem
from extractor.lessons.recurrence import record, sighting_of
from extractor.notes.errors import NoteError
from extractor.notes.insert import Section
from extractor.notes.sections import candidate_entries, lesson_entries
from extractor.outcome import Progress
from extractor.stages.context import Run
from extractor.stages.writing import Day, by_day
from extractor.store import candidates, findings
from extractor.store.candidates import Candidate
from extractor.store.findings import Finding
from extractor.wording.likeness import holds

TIME_SHARE = 0.92
_DECIDED = ("approved", "rejected")


def draw_lessons(run: Run, settled: list[Finding]) -> None:
    run.tell(Progress("drawing lessons"))
    tally = _Tally(run)
    for number, (day, found) in enumerate(by_day(run, settled).items()):
        if number and run.is_past(TIME_SHARE):
            run.warn(ExtractorError("backlog", "Time ran out with lessons still to draw.", "The next run goes on."))
            break
        try:
            _follow_day(run, day, found, tally)
        except NoteError as error:
            run.warn(error)
    # What a lost store had announced and staged is not announced and staged again.
    promotion.stage(run, (each for id, each in tally.supports.items() if id not in tally.with_news), quietly=True)
    promotion.stage(run, (each for id, each in tally.supports.items() if id in tally.with_news))
    for folder in sorted(tally.vacated):
        promotion.rewrite_pending(run, folder)
    run.db.commit()


class _Tally:
    """The candidates met in this run, each loaded once however often it recurs."""

    def __init__(self, run: Run) -> None:
        self._db = run.db
        self.supports: dict[str, Support] = {}
        self.with_news: set[str] = set()
        self.vacated: set[str] = set()

    def count(self, finding: Finding, day: Day) -> tuple[Support, bool]:
        """The finding's candidate, and whether it was not counted before."""
        sighting = sighting_of(finding)
        is_new = candidates.candidate_of(self._db, sighting.id) is None
        id = record(self._db, sighting, day.notebook.extras)
        if id in self.supports and is_new:
            self.supports[id].add(sighting)
        else:
            candidate = self.supports[id].candidate if id in self.supports else candidates.get(self._db, id)
            self.supports[id] = Support(candidate, candidates.sightings_of(self._db, id))
        if not finding.recovered:
            self.with_news.add(id)
            self._move(self.supports[id].candidate, str(day.notebook.extras))
        return self.supports[id], is_new

    def _move(self, candidate: Candidate, folder: str) -> None:
        """A proposal is staged beside the latest note that speaks for it."""
        if candidate.extras != folder and candidate.state == "proposed":
            self.vacated.add(candidate.extras)
        candidate.extras = folder


def _follow_day(run: Run, day: Day, found: list[Finding], tally: _Tally) -> None:
    repeatable = {}
    for finding in found:
        support, is_new = tally.count(finding, day)
        rule = support.candidate.rule
        if finding.recovered:
            continue
        if rule and is_new and finding.incident.time > rule.approved:
            words = f"It happened again despite the rule “{rule.text}” Enforce it with a hook or a test."
            promotion.tell(run, "relapse", support, words, rule.files[0])
        elif support.is_repeatable and is_clean(support.text) and support.candidate.state not in _DECIDED:
            repeatable[support.id] = support
    _write_candidates(run, day, list(repeatable.values()))
    for finding in found:
        is_ours = finding.status == "added" and not finding.recovered
        if is_ours and finding.incident.significant and not finding.has_postmortem:
            write_postmortem(run, finding)
        finding.followed = True
        findings.save(run.db, finding)


def _write_candidates(run: Run, day: Day, repeatable: list[Support]) -> None:
    if not repeatable:
        return
    path = str(day.notebook.note_for(day.date))
    ours = day.markers(run, "candidate")
    theirs = [
        entry for note in day.read(run) for entry in candidate_entries(note) + lesson_entries(note) if not entry.marker
    ]
    for support in repeatable:
        if support.id in ours:
            support.candidate.lines.setdefault(path, support.line())
    missing = [
        support
        for support in repeatable
        if path not in support.candidate.lines and not any(holds(entry.text, support.text) for entry in theirs)
    ]
    if missing:
        day.add(run, Section.CANDIDATES, "candidate", {support.id: support.line() for support in missing})
    for support in missing:
        support.candidate.lines[path] = support.line()
        promotion.tell(run, "candidate", support, support.words(), path)
