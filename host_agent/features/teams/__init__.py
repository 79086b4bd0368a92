"""Orca teams: a lead, its workers in worktrees, and the messages between them.

`orders` serves the chat and `tools` the agents; both act through `lifecycle` and `messaging`.
A worker on another workstation is `remote` on its lead's host, and one of the `guests` there.
"""
