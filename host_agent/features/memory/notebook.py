"""TRANSITION"""

from host_agent.features.memory.notes_file import NotesFile as Notebook

__all__ = ["Notebook"]
