"""The running node: one loop that owns the store, the commands and the assessment."""
