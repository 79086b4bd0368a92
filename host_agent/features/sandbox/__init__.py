"""Confined sessions: each has a sandbox, and asks only for what lies outside it."""
