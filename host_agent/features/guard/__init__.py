"""Notices an agent that is stuck, and reins it in."""
