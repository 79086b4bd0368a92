"""Whether an agent may do something: the same pure decision for every harness."""

from host_agent.api.values import MODES, Mode


def lowest(*modes: Mode) -> Mode:
    return min(modes, key=MODES.index)
