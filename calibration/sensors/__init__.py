"""Makes a node's calibration file. Needs no more than a node does, so it also runs on one."""
