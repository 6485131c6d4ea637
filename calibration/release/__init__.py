"""Builds releases, and signs them into a TUF repository."""
