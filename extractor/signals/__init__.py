"""Signals: human turns that show friction, a correction, a preference, a decision, praise and so on."""

from extractor.signals.clusters import Cluster, clusters_of
from extractor.signals.hits import KINDS, Hit, Kind
from extractor.signals.mining import find_hits
from extractor.signals.reading import families_in

__all__ = ["KINDS", "Cluster", "Hit", "Kind", "clusters_of", "families_in", "find_hits"]
