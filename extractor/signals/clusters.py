"""Clusters: hits of one kind that are about the same thing."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date

from msgspec import Struct

from extractor.signals.grouping import grouped
from extractor.signals.hits import KINDS, Hit, Kind
from extractor.transcript.incidents import SEVERITIES, Severity
from extractor.transcript.text import clip
from extractor.transcript.turns import digest

NAME_CHARS = 80


class Cluster(Struct):
    id: str
    kind: Kind
    name: str  # The words of its most typical hit.
    severity: Severity  # Of its worst hit.
    sessions: int
    days: int
    hits: list[Hit]  # Oldest first.


def clusters_of(hits: Sequence[Hit], day_of: Callable[[Hit], date]) -> list[Cluster]:
    """Every hit is in exactly one cluster. Those seen in the most sessions and on the most days come first."""
    groups = [group for kind in KINDS for group in grouped((hit for hit in hits if hit.kind == kind), _same_subject)]
    clusters = [_cluster(group, day_of) for group in groups]
    clusters.sort(key=lambda each: (-each.sessions, -each.days, -len(each.hits), -SEVERITIES.index(each.severity)))
    return clusters


def _same_subject(shared: int, cosine: float) -> bool:
    return cosine > 0.5 or (shared >= 2 and cosine >= 0.4)


def _cluster(hits: list[Hit], day_of: Callable[[Hit], date]) -> Cluster:
    first = hits[0]
    counts = Counter(term for hit in hits for term in hit.topic)
    typical = max(hits, key=lambda hit: sum(counts[term] - 1 for term in hit.topic) / (len(hit.topic) or 1) ** 0.5)
    return Cluster(
        id=digest(first.kind, first.key)[:8],
        kind=first.kind,
        name=clip(typical.gist, NAME_CHARS),
        severity=max((hit.severity for hit in hits), key=SEVERITIES.index),
        sessions=len({(hit.session.agent, hit.session.id) for hit in hits}),
        days=len({day_of(hit) for hit in hits}),
        hits=hits,
    )
