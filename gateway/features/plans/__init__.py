"""Verified plans: `/plan`, and a plan's cards."""
