"""Reads what tests, compilers and linters print, and checks the syntax of changed files."""
