"""Asks the owner once before a harness loads what a project would run or permit."""
