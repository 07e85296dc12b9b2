"""Judges read exchanges and say which show a mistake. One works offline, and one asks a model."""
