"""How the sends that one message from a person allows are shared out. Pure."""

from typing import Literal

from pydantic import BaseModel

from cards.card import Kind

Purpose = Kind | Literal["file"]

ALLOWANCE = 10
SURE = 5  # some accounts are cut off after this many, without warning
# How many sends each purpose must leave for the more urgent ones, so that those get a sure one.
RESERVED: dict[Purpose, int] = {"request": 0, "result": 0, "file": 6, "notice": 7, "progress": 7}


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

    def may_be_last(self, purpose: Purpose) -> bool:
        return self.left <= max(RESERVED[purpose], ALLOWANCE - SURE) + 1

    def spend(self, *, telling: bool) -> "Budget":
        return Budget(message=self.message, left=self.left - 1, told=self.told or telling)


def context_note(user: str) -> str:
    return f"context:{user}"
