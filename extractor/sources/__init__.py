"""Agents' logs as turns. Nothing outside this package knows a log format."""
