"""What the host remembers. Each function here does its work inside the caller's transaction."""
