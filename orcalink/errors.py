"""The error for a fault in settings or surroundings. It is printed without a traceback."""


class StartError(Exception):
    """Orcalink cannot start as things are. The text says why, and what to do."""
