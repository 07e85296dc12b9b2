"""Agents' logs as turns. Nothing outside this package knows a log format."""

from extractor.sources.agents import AGENTS, discover, identify, read_log
from extractor.sources.logs import Batch, Log, LogError, Source
from extractor.sources.openclaw_settings import agent_names, agent_names_near, openclaw_timezone, openclaw_workspaces
from extractor.sources.tools import shell_command
from extractor.sources.walk import find_logs

__all__ = [
    "AGENTS",
    "Batch",
    "Log",
    "LogError",
    "Source",
    "agent_names",
    "agent_names_near",
    "discover",
    "find_logs",
    "identify",
    "openclaw_timezone",
    "openclaw_workspaces",
    "read_log",
    "shell_command",
]
