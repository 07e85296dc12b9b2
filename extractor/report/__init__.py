"""What the store adds up to: how often mistakes happen, what recurs, whether rules worked, and when nobody looked."""

from extractor.report.data import Report, gather

__all__ = ["Report", "gather"]
