"""The clinic's side of the broker: commanding nodes, and keeping their results."""
