"""The node, and the types and formats that the whole product shares."""

__version__ = "0.1.0"
