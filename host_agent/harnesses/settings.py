"""A `[host.harnesses.NAME]` table."""

from pydantic import Field

from host_agent.setting_types import Arguments, Name, Table


class HarnessSettings(Table):
    kind: Name | None = None  # None is the table's name
    command: str | None = None
    args: Arguments = ()
    model: str = ""
    env: dict[str, str] = Field(default={}, repr=False)
