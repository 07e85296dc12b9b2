"""From reminders and mistakes to proposals: filing them under lessons, Lesson Candidates, and post-mortems."""
