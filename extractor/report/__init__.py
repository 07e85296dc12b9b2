"""The report: how often mistakes happen, what recurs, whether rules worked, and when nobody looked."""
