"""How the sends that one message from a person allows are shared out. Pure."""

from typing import Literal

from pydantic import BaseModel

from cards.card import Kind

Purpose = Kind | Literal["file"]

ALLOWANCE = 10
# How many sends each purpose must leave for the more urgent ones.
RESERVED: dict[Purpose, int] = {"request": 0, "result": 0, "file": 2, "notice": 4, "progress": 4}


class Context(BaseModel):
    """A person's latest message. Only the poll writes it, together with that message."""

    message: str
    token: str


class Budget(BaseModel):
    """What is left of one message's allowance. Only sending writes it."""

    message: str
    left: int = ALLOWANCE
    told: bool = False  # that more may be waiting

    def allows(self, purpose: Purpose) -> bool:
        return self.left > RESERVED[purpose]

    def is_last(self, purpose: Purpose) -> bool:
        return self.left == RESERVED[purpose] + 1

    def spend(self, *, telling: bool) -> "Budget":
        return Budget(message=self.message, left=self.left - 1, told=self.told or telling)


def context_note(user: str) -> str:
    return f"context:{user}"
