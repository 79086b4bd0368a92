"""Guest workers: those of a peer's teams that run on this host."""
