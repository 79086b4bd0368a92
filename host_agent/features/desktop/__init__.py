"""The workstation's screen, for a person's browser."""
