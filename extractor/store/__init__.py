"""`learning.db`. Each module owns a table or two, and its functions take the connection. Callers commit."""
