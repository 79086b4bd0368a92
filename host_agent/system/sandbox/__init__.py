"""The operating system's sandbox."""
