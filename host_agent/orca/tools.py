"""What a tool of the `orca` server is. Declaring one imports nothing of the `mcp` package."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from host_agent.api.values import Problem
from host_agent.orca.callers import Caller

ArgumentsT = TypeVar("ArgumentsT", bound=BaseModel)


class ToolError(Exception):
    """The call is refused. Its text is for the agent, and says what to do instead."""

    @classmethod
    def of(cls, problem: Problem) -> "ToolError":
        facts = [f"{name}: {value}" for name, value in problem.values.items()]
        said = [f"Refused: {problem.code.replace('_', ' ')}", *facts, problem.detail]
        return cls(". ".join(filter(None, said)))


@dataclass(frozen=True)
class Tool(Generic[ArgumentsT]):
    name: str
    description: str
    arguments: type[ArgumentsT]
    run: Callable[[Caller, ArgumentsT], Awaitable[str]]
    # Asked when tools are listed, and again at each call: being hidden is not being refused.
    offered: Callable[[Caller], bool] = lambda _caller: True


AnyTool = Tool[Any]
