"""What the host remembers. Each function here does its work inside the caller's transaction.

Statements that every turn runs are built once, as constants: building one costs more than running
it.
"""
