"""The database plumbing that every store shares."""
