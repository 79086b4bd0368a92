"""Reviewing work from a chat: changed files, tests, `/diff`, `/undo`, and merging a worktree."""
