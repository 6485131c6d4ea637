"""The clinic's side of the broker: commanding nodes and following their results."""
