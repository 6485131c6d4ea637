"""Simulated cohorts, the generative model that is fitted to real reaches, and its validation."""
