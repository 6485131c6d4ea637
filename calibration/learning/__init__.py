"""Learning from a table of features. Nothing here reads a file, or knows what a feature means."""
