"""How things are worded: cues, words, likeness and guidance."""
