"""Devices that yield samples. `interface.py` says what the node needs of one."""
