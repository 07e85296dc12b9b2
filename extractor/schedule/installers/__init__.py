"""Setting up the systemd timer or the launchd agent, reading it back, and checking it."""
