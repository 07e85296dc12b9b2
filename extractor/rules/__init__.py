"""Approved guidance: adding, changing and retiring it, its guards and its effect."""
