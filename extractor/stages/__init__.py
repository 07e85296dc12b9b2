"""The steps of a run. Each leaves its work in the store, and takes only what it needs."""
