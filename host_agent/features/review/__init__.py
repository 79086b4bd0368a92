"""Shows what a turn changed and how its tests went, undoes it, and gives sessions worktrees.

- `git/` runs git. Everything else here builds on it.
- `history/` records each turn's changes, for diffs and undo.
- `checks/` reads the output of tests and linters.
- `worktrees/` chooses where a turn runs, and merges or discards the work.
- `observer` brings these into each turn.
- `service` puts them together and serves Diff. `undo_orders` and `worktree_orders` serve the rest.
"""
