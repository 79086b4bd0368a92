"""Reviewing work from a phone: snapshots, diffs, undo and worktrees."""
