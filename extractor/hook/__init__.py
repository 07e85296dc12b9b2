"""What a connected agent runs at a session's start, around its tool calls and as it finishes.

The agent waits for it every time, so this package imports next to nothing: no other part of the program, no library,
and not even `pathlib` or `typing`.
"""

MODULE = "extractor.hook"
"""The module that an agent is told to run. Our hooks are known by it in the agent's settings."""

SIGNATURE = "lesson-extractor guard"
"""How each message of a guard starts, so that it is known again in the agent's log."""

RULES_FILE = "hook-rules.json"
"""The file in the state folder that lists the rules in force."""

FOLDERS_FILE = "folders-with-rules.txt"
"""The file in the state folder that lists where rules have been met that came with a repository."""

NOTICES_FILE = "hook-notices.json"
"""The file in the state folder that lists what waits for the human."""
