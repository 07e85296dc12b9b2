"""`extractor learn`: session → turns → episodes → triage → learnings."""
