"""The one error that the command line prints without a traceback."""


class StartError(Exception):
    """Orcalink cannot start as things are. The text says why, and what to do."""
