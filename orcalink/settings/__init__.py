"""The settings file: reading it, what it may hold, and saying what is wrong with it."""
