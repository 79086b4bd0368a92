"""Fuzzes the parsers that are our own."""
