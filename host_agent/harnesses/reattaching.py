"""What a harness adds so that its turns outlast the host. Without it, they end as interrupted.

A runner holds the program's pipes, and records both directions from the start of each turn. After
a restart the harness reads the turn's output again, and reports it as if for the first time. The
host leaves out what it has journalled already.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, runtime_checkable

from pydantic import JsonValue

from host_agent.harnesses.protocol import Agent, Launch, Result, Turn
from host_agent.system.child import Child
from host_agent.system.runners import Runner as Runner

CALL: ContextVar[str] = ContextVar("call", default="")  # the tool call that a request is about


class NotPromptedError(Exception):
    """The last host died before the agent had the prompt. The turn starts over."""


@runtime_checkable
class LastingAgent(Agent, Protocol):
    @property
    def child(self) -> Child | None:
        """Its program. Unless that is under a `Runner`, nothing else here is called."""

    def checkpoint(self) -> JsonValue:
        """What `reattach` needs to know. Asked just before each `run`."""

    async def rejoin(self, turn: Turn) -> Result:
        """As `run`, for the turn that is under way. It answers no request in `sent_lines` again."""


@runtime_checkable
class LastsBetweenTurns(Protocol):
    """A `LastingAgent` that is also kept while it is `working`, from a `checkpoint` made then."""

    def listen(self) -> None:
        """Follows `reattach` in place of `rejoin`: it reads on as it does between turns."""


@runtime_checkable
class Reattaches(Protocol):
    """A harness whose agents are `LastingAgent`s."""

    async def reattach(
        self, launch: Launch, wake: Callable[[], None], child: Runner, state: JsonValue
    ) -> LastingAgent:
        """The agent as it was at its `checkpoint`. `rejoin` follows, and has to get all output."""


def sent_lines(child: Child) -> list[dict[str, Any]]:
    """The JSON objects that earlier hosts have written to it in this turn."""
    lines = child.sent.split(b"\n") if isinstance(child, Runner) else ()
    return [json.loads(line) for line in lines if line]


@contextmanager
def concerning(call: str | None) -> Iterator[None]:
    """Names the tool call that `Turn.permit` or `Turn.question` is asked about within this.

    If it is asked again after a restart, the decision that a person has made on it then stands.
    """
    token = CALL.set(call or "")
    try:
        yield
    finally:
        CALL.reset(token)
