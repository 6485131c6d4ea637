"""Readers of the files that people bring, and the recording format."""
