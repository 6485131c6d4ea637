"""Signed field updates. docs/updates.md tells how the parts work together.

The launcher has its own copy of `state.py` and `bundle.py`, so they import the standard library,
`edge.errors` and `edge.files.disk` only.
"""
