"""Holds only `launch`, which installed services start by this name."""
