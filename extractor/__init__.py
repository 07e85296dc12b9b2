"""Finds the mistakes that AI agents did not write down, and writes them into the day's note."""

__version__ = "0.2.0"
