"""Notices an agent that is stuck, and warns, constrains or stops it."""
