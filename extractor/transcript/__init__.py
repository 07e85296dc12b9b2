"""What was said in a session, whatever agent wrote it: turns, exchanges, episodes and redaction."""
