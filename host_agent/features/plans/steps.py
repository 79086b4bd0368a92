"""A plan's steps, as an agent submits them, and the order in which they run. Pure."""

from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from host_agent.tools.tool import ToolError

MOST_STEPS = 30


def _as_a_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Id = Annotated[str, Field(min_length=1, max_length=40)]


class Step(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    id: Id
    desc: str = Field(
        min_length=1,
        max_length=2000,
        description="What to do, in about 3 to 5 commands. Open with a short sentence that sums "
        "it up. Complete by itself: whoever does it has none of your context",
    )
    expected: str = Field(min_length=1, max_length=500, description="What is true once it is done")
    depends_on: Annotated[tuple[Id, ...], BeforeValidator(_as_a_list)] = Field(
        (), max_length=MOST_STEPS, description="The ids of the steps that have to pass first"
    )
    type: str = Field("", max_length=40, description="Such as code, test, shell or docs")
    verify: str = Field(
        "",
        max_length=500,
        description="A Bash command that exits with 0 only if the step is done. It runs in the "
        "project's folder of another worktree, so use relative paths. Omit it only if no command "
        "can tell: a fresh session then judges the step by `expected`",
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Some models write null for each field that they leave out."""
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return given

    @property
    def check(self) -> tuple[str, str]:
        """What decides whether it has passed."""
        return ("command", self.verify) if self.verify else ("judged", self.expected)


def ordered(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps, each after those that it depends on, and otherwise as they were given."""
    _require_valid(steps)
    placed: dict[str, Step] = {}
    while len(placed) < len(steps):
        ready = next(s for s in steps if s.id not in placed and set(s.depends_on) <= placed.keys())
        placed[ready.id] = ready
    return tuple(placed.values())


def with_dependants(steps: Sequence[Step], first: str) -> tuple[str, ...]:
    """The ids of a step and of all that depend on it. `steps` are in order."""
    found = [first]
    for step in steps:
        if set(step.depends_on) & set(found):
            found.append(step.id)
    return tuple(found)


def _require_valid(steps: Sequence[Step]) -> None:
    if len(steps) > MOST_STEPS:
        raise ToolError(f"A plan can have {MOST_STEPS} steps in all; this makes {len(steps)}.")
    ids = Counter(step.id for step in steps)
    if repeated := [name for name, count in ids.items() if count > 1]:
        raise ToolError(f"Another step of the plan has the same id: {', '.join(repeated)}.")
    for step in steps:
        if unknown := [name for name in step.depends_on if name not in ids]:
            raise ToolError(
                f"Step {step.id} depends on an unknown id: {', '.join(unknown)}. "
                f"The ids are: {', '.join(ids)}."
            )
    try:
        TopologicalSorter({step.id: step.depends_on for step in steps}).prepare()
    except CycleError as error:
        cycle = " → ".join(error.args[1])
        raise ToolError(f"These steps depend on each other in a cycle: {cycle}.") from None
