"""Signals: human turns that show friction, a correction, a preference, a decision, praise and so on."""

from extractor.signals.hits import KINDS, Cluster, Hit, Kind, clusters_of
from extractor.signals.kinds import families_in
from extractor.signals.mining import find_hits

__all__ = ["KINDS", "Cluster", "Hit", "Kind", "clusters_of", "families_in", "find_hits"]
