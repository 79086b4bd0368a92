"""What `turn`, `chats` and `idle` share: a git project, `orcalink up`, and a timed chat."""
