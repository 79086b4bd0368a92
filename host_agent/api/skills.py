"""A harness's own commands and skills."""

from host_agent.api.values import Wire


class Skill(Wire):
    name: str  # without the slash
    description: str = ""
