"""Looks after the store: retention, removals, restores and failover."""
