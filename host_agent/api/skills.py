"""A harness's own commands and skills."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import Setup, Wire


class Skill(Wire):
    name: str  # without the slash
    description: str = ""


class Skills(Receipt):
    agent: str = ""  # the harness's title
    skills: tuple[Skill, ...] = ()


class ListSkills(Order[Skills]):
    """Those of the session's harness in the session's folder, also before its first turn."""

    name = "session.skills"
    guests = "prompting"

    setup: Setup = Setup()  # as in `Prompt`
    wanted: str = ""  # what was typed after the command; the host ignores it
