"""Reviewing work: `/diff`, `/undo`, and merging or discarding a worktree."""
