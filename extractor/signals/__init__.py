"""Signals: human turns that show friction, a correction, a preference, a decision, praise and so on."""

from extractor.signals.clusters import Cluster, clusters_of
from extractor.signals.hits import KINDS, Hit, Kind
from extractor.signals.languages import families_in
from extractor.signals.mining import find_hits

__all__ = ["KINDS", "Cluster", "Hit", "Kind", "clusters_of", "families_in", "find_hits"]
