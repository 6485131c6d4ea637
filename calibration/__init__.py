"""Workstation code: sensors' calibration, training, simulation, certificates and releases."""
