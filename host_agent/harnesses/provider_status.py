"""What a harness reports about the model's provider: its limits, and why an answer is slow."""

from dataclasses import dataclass

from host_agent.api.limits import LimitWindow


@dataclass(frozen=True)
class LimitsUsed:
    """How much of the login's limits is used. Those that are left out keep their last reading."""

    windows: tuple[LimitWindow, ...]


@dataclass(frozen=True)
class LimitReached:
    """Says more about the problem `quota`, with which the turn is about to fail."""

    lifts_at: float | None = None  # in seconds since the epoch
    only_this_model: bool = False  # the login's other models still answer


@dataclass(frozen=True)
class Retrying:
    """A call to the model failed, and the harness makes it again. Reported for each attempt."""

    detail: str = ""  # the provider's message
    attempt: int = 0  # of this call, from 1; 0 if unknown
    seconds: float = 0  # until it is made


@dataclass(frozen=True)
class Compacting:
    """The harness summarises the conversation to make room, or has done so."""

    done: bool = False


@dataclass(frozen=True)
class Rerouted:
    """Another model answers than the one that was asked for."""

    model: str


ProviderStatus = LimitsUsed | LimitReached | Retrying | Compacting | Rerouted
