"""Checks a node, and says what to do about each failure."""
