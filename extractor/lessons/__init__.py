"""How reminders and mistakes become lessons, and lessons become proposals.

A run calls `filing.file_and_vet` and then `proposals.propose_rules`. What the user then decides is in `decisions`.
"""
