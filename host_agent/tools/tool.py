"""What a tool of the `orca` server is. Declaring one imports nothing of the `mcp` package."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, get_type_hints

from pydantic import BaseModel

from host_agent.api.values import Action, Problem
from host_agent.store import calls
from host_agent.store.transaction import Transaction
from host_agent.tools.callers import Caller

if TYPE_CHECKING:
    from mcp import types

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
    # It has no effect but in the transaction in which it calls `conclude`. So the next host can
    # run it again if this one dies first, where another tool's call is left in doubt.
    atomic: bool = False


AnyTool = Tool[Any]


def tool(
    run: Callable[[Caller, Any], Awaitable[str]],
    offered: Callable[[Caller], bool] = lambda _caller: True,
    *,
    atomic: bool = False,
) -> AnyTool:
    return Tool(*declared(run), run, offered, atomic)


def conclude(tx: Transaction, caller: Caller, answer: str) -> str:
    """Commits an `atomic` tool's answer along with its effect."""
    if caller.call:
        result = json.dumps({"content": [{"type": "text", "text": answer}]})
        calls.finish(tx, caller.call, caller.observed.turn.id, result)
    return answer


def declared(function: Callable[..., object]) -> tuple[str, str, type[BaseModel]]:
    """A tool is named like its function, does what the docstring says, and takes `asked`."""
    assert function.__doc__, "agents are told the docstring"
    return function.__name__, " ".join(function.__doc__.split()), get_type_hints(function)["asked"]


async def require_permission(caller: Caller, action: Action) -> None:
    if denial := await caller.observed.permit(action):
        raise ToolError(denial.for_agent())


class LentTool(Protocol):
    """Another server's, which `orca` passes on."""

    @property
    def described(self) -> "types.Tool": ...

    async def call(
        self, caller: Caller, arguments: Mapping[str, Any]
    ) -> "types.CallToolResult": ...


Lent = Callable[[Caller], Mapping[str, LentTool]]  # by the name to offer each under
