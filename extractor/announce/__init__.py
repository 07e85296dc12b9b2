"""Telling the user: on standard output, and through an outbox to Slack and Discord."""
