"""Runs sessions: their turns, the gate, requests and observers."""
