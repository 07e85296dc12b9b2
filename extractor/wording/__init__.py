"""Everything that works on words alone: cues, likeness, and guidance drawn from what was said."""
