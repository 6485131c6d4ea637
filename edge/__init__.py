"""The node, and the types and formats that the whole product shares."""

__version__ = "0.1.0"


# Versions of the node's stored formats. A release that writes a new one is refused by a node that
# could not read it after falling back, so the release before it must read it already.
READS = {"store": 1, "recording": 2}
WRITES = {"store": 1, "recording": 2}
