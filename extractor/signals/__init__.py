"""Signals: human turns that show friction, a correction, a preference, a decision, praise and so on."""
