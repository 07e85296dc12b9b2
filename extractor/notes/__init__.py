"""Daily notes: locating them, reading their sections, matching entries and adding to them."""
