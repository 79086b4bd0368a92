"""The states of a session that is in memory, and the transitions between them. Pure."""

import math
from dataclasses import dataclass

from host_agent.harnesses.protocol import AgentState


@dataclass(frozen=True)
class Idle:
    """Between turns. Its agent is kept warm for a while."""

    since: float


@dataclass(frozen=True)
class Expired:
    """Between turns. Its agent, if it has one, ends as soon as it has no background work."""


@dataclass(frozen=True)
class Dismissed:
    """Its agent ends now, with its background work."""


@dataclass(frozen=True)
class Waiting:
    """Its next turn has been told that it waits for room among the agents."""

    turn: str


@dataclass(frozen=True)
class Running:
    turn: str
    then: Expired | Dismissed | None = None  # what was asked for meanwhile


State = Idle | Expired | Dismissed | Waiting | Running


def wait(state: State, turn: str) -> State:
    return state if isinstance(state, Dismissed) else Waiting(turn)


def start(state: State, turn: str) -> Running:
    return Running(turn, then=state if isinstance(state, Dismissed) else None)


def finish(state: State, now: float) -> State:
    return (state.then or Idle(now)) if isinstance(state, Running) else state


def expire(state: State) -> State:
    match state:
        case Idle():
            return Expired()
        case Running(turn, then=None):
            return Running(turn, Expired())
    return state


def dismiss(state: State) -> State:
    return Running(state.turn, Dismissed()) if isinstance(state, Running) else Dismissed()


def warm_for(state: State, agent: AgentState, now: float, idle_seconds: float) -> float:
    """For how many more seconds a session with no turn to run keeps its agent."""
    if agent == "dead" or isinstance(state, Dismissed):
        return 0
    if agent != "idle":
        return math.inf
    return max(0, state.since + idle_seconds - now) if isinstance(state, Idle) else 0
