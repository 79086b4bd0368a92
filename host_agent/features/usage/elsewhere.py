"""TRANSITION"""

from host_agent.features.usage.remote import book, reached

__all__ = ["book", "reached"]
