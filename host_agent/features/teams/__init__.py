"""Orca teams: a lead, its workers in worktrees, and the messages between them."""
