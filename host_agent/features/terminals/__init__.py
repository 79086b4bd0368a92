"""Terminals that outlive a turn, for REPLs and development servers."""
