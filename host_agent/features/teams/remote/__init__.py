"""Workers on other workstations.

At home, beside its lead, such a worker has a session, a queue and a worktree like any other, so
directing, review and merging do not know the difference. Only its turns are played elsewhere, where
it is a visitor: `courier` takes turns and files there, and brings news and files back. Its other
end is `reception`.
"""
