"""Remote workers: those of this host's teams that run on a peer.

Each has a session, a queue and a worktree here like any other worker, so directing, review and
merging do not know the difference. A sync loop sends its turns and files to the peer, and fetches
updates and files from there.
"""
