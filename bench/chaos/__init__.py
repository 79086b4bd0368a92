"""Crash testing: real processes under load, killed at random, and judged from outside."""
