"""A hit is one kind of signal in one human turn, and a cluster is the hits on one subject. All text is redacted."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Literal, get_args

from msgspec import Struct

from extractor.transcript.incidents import SEVERITIES, Evidence, Severity
from extractor.transcript.text import clip
from extractor.transcript.turns import Session, digest
from extractor.wording.likeness import OVERLAP, share

Kind = Literal[
    "friction", "correction", "preference", "decision", "praise", "approval", "repair", "failure", "workflow"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

PAIN = dict.fromkeys(KINDS, 0) | {"friction": 2, "correction": 2, "repair": 2, "failure": 1, "preference": 1}
"""How much a kind tells of what is going wrong."""

CONTEXT_CHARS = 240
TOPIC_TERMS = 12
NAME_CHARS = 80
GROUPS_PER_TERM = 16
GROUPS_COMPARED = 8


class Hit(Struct, frozen=True):
    session: Session
    key: str  # The turn's.
    kind: Kind
    severity: Severity
    evidence: Evidence  # Quotes the telling sentences.
    context: tuple[Evidence, ...]  # What the agent said and did around the turn, in order.
    topic: tuple[str, ...]  # The terms that say what it is about, without those that made it a signal.
    settles: str = ""  # The agent's option or question, when the human only picked: "B".
    finding: str = ""  # The id of the mistake that a run found in this turn.
    lesson: str = ""  # The id of the lesson that a run filed this turn under.

    @property
    def time(self) -> float:
        return self.evidence.time

    @property
    def text(self) -> str:
        return self.evidence.text

    @property
    def gist(self) -> str:
        return f"{self.text} → {self.settles}" if self.settles else self.text


class Cluster(Struct):
    id: str
    kind: Kind
    name: str  # The words of its most typical hit.
    severity: Severity  # Of its worst hit.
    sessions: int
    days: int
    hits: list[Hit]  # Oldest first.


def as_topic(terms: Iterable[str]) -> tuple[str, ...]:
    """Return the first few different terms."""
    return tuple(dict.fromkeys(terms))[:TOPIC_TERMS]


def worst_severity(hits: Iterable[Hit]) -> Severity:
    return max((hit.severity for hit in hits), key=SEVERITIES.index)


def worst_first(hits: Iterable[Hit]) -> list[Hit]:
    """Sort hits by severity, then by how much their kind hurts, and then with the newest first."""

    def rank(hit: Hit) -> tuple[int, int, float, str, int, int]:
        severity = SEVERITIES.index(hit.severity)
        return -severity, -PAIN[hit.kind], -hit.time, hit.evidence.path, hit.evidence.line, KINDS.index(hit.kind)

    return sorted(hits, key=rank)


def by_turn(hits: Iterable[Hit]) -> list[list[Hit]]:
    """Return each turn's hits, in the order in which the turns first appear."""
    turns = defaultdict(list)
    for hit in hits:
        turns[hit.key].append(hit)
    return list(turns.values())


def clusters_of(hits: Sequence[Hit], day_of: Callable[[Hit], date]) -> list[Cluster]:
    """Put every hit in one cluster. What hurts comes first, and then what was seen in the most sessions."""
    clusters = []
    for kind in KINDS:
        groups = grouped((hit for hit in hits if hit.kind == kind), OVERLAP)
        clusters += [_cluster(group, day_of) for group in groups]
    return sorted(
        clusters, key=lambda cluster: (-PAIN[cluster.kind], -cluster.sessions, -cluster.days, -len(cluster.hits))
    )


def grouped(hits: Iterable[Hit], likeness: float) -> list[list[Hit]]:
    """Group hits by their lesson, or else by topic. Each group is oldest first."""
    groups = _Groups(likeness)
    for hit in sorted(hits, key=lambda hit: (hit.time, hit.evidence.path, hit.session.id, hit.evidence.line)):
        groups.add(hit)
    return groups.groups


class _Groups:
    """A hit is compared only with the first hit of a few groups, so no chain of neighbours links unrelated hits."""

    def __init__(self, likeness: float) -> None:
        self.groups: list[list[Hit]] = []
        self._likeness = likeness
        # These three hold indexes into `groups`.
        self._by_lesson: dict[str, int] = {}
        self._by_topic: dict[frozenset[str], int] = {}
        self._by_term: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=GROUPS_PER_TERM))

    def add(self, hit: Hit) -> None:
        # With no topic, only the very same words are the same thing.
        topic = frozenset(hit.topic or [" " + hit.gist.casefold().strip(".!。！ ")])
        index = self._by_lesson.get(hit.lesson, self._by_topic.get(topic))
        if index is None:
            index = self._most_alike(topic)
        if index is None:
            index = len(self.groups)
            self.groups.append([])
            for term in hit.topic:
                self._by_term[term].append(index)
        self.groups[index].append(hit)
        self._by_topic.setdefault(topic, index)
        if hit.lesson:
            self._by_lesson[hit.lesson] = index

    def _most_alike(self, topic: frozenset[str]) -> int | None:
        shared_terms = Counter(index for term in sorted(topic) for index in reversed(self._by_term[term]))
        nearest = [index for index, _ in shared_terms.most_common(GROUPS_COMPARED)]
        shares = {index: share(topic, set(self.groups[index][0].topic)) for index in nearest}
        alike = [index for index in nearest if shares[index] > self._likeness]
        return max(alike, key=lambda index: shares[index], default=None)


def _cluster(hits: list[Hit], day_of: Callable[[Hit], date]) -> Cluster:
    uses = Counter(term for hit in hits for term in hit.topic)

    def how_typical(hit: Hit) -> float:
        return float(sum(uses[term] - 1 for term in hit.topic) / max(1, len(hit.topic)) ** 0.5)

    first = hits[0]
    return Cluster(
        id=digest(first.kind, first.key)[:8],
        kind=first.kind,
        name=clip(max(hits, key=how_typical).gist, NAME_CHARS),
        severity=worst_severity(hits),
        sessions=len({(hit.session.agent, hit.session.id) for hit in hits}),
        days=len({day_of(hit) for hit in hits}),
        hits=hits,
    )
