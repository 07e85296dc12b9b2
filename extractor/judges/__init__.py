"""Judges read exchanges and say which show a mistake: one works offline, and one asks Claude."""
