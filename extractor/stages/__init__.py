"""The steps of a run between the logs and the note, and the `Run` that they share."""
