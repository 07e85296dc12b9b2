"""What a connected agent runs at a session's start and before each shell command.

The agent waits for it every time, so this package imports next to nothing: not even `pathlib` or `typing`.
"""

SIGNATURE = "lesson-extractor guard"
RULES_FILE = "hook-rules.json"
STOPS_FOLDER = "guard-stops"  # One file for each rule and session, named RULE.SESSION, with a byte for each stop.
