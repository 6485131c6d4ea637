import os


def sized(quick, full):
    """`make test-long` takes the full size."""
    return full if os.environ.get("REHABNODE_LONG") else quick
