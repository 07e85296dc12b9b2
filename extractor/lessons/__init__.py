"""From mistakes to rules: recurrence, candidates, post-mortems, promotion, and whether a rule worked."""
