"""Measurements and crash tests, run from a checkout."""
