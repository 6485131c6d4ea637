"""Workstation code: training, model export and reports."""
