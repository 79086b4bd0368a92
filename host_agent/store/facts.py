"""Single values that need no table of their own."""

from dataclasses import dataclass

from host_agent.store import tables
from storage.records import Records


@dataclass(frozen=True)
class Fact:
    name: str
    value: str


facts = Records(Fact, tables.metadata, "facts", key="name")
