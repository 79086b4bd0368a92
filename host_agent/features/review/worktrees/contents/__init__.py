"""What is in a worktree, and which of it is the agent's work.

`metadata` and `branches` know where it began. `user_edits`, `copying` and `submodules` fill it.
`committing` commits what is in it, and `hooks` runs the user's hooks over that.
"""
