"""Safe writing: changing a file so that neither a crash nor another writer costs a byte."""
