"""Gives a session a git worktree of its own, and later merges, pushes or discards its work.

In the order of a worktree's life:

- `placement` chooses the checkout for each turn, and `locks` keeps other turns out of it.
- `lifecycle` makes and removes worktrees, in the folders that `paths` names.
- `contents/` fills a new one from the user's checkout, and tells the agent's files from theirs.
- `setup` runs the project's set-up command in it.
- `transfer` moves its state to and from another workstation.
- `merging/` does Merge and Pull request, and `losses` says what Discard would destroy.
- `maintenance` follows moved folders, notices merges made elsewhere, and prunes.
"""
