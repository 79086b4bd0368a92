"""What the next host needs to finish an ACP agent's turn. It starts a new agent after that."""

from pydantic import BaseModel

from host_agent.api.skills import Skill


class Checkpoint(BaseModel):
    session: str
    name: str  # as the agent calls itself
    server: str  # the name that the host's MCP server goes by
    skills: list[Skill]
    has_plugin: bool
    session_cost: float | None
    last_number: int  # of a request
