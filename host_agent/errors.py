"""The two ways in which the host says no."""

from host_agent.api.values import Problem


class HostError(Exception):
    """The host cannot start. The text says why, and what to do."""


class ProblemError(Exception):
    """Refuses an order or fails a turn. Each code has its wording in `problem.toml`."""

    def __init__(self, code: str, /, detail: str = "", **values: str) -> None:
        super().__init__(code)
        self.problem = Problem(code=code, values=values, detail=detail)
