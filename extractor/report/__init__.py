"""What the store adds up to: how often mistakes happen, what recurs, whether rules worked, and when nobody looked."""

from extractor.report.gathering import Report, gather

__all__ = ["Report", "gather"]
