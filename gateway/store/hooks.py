"""The points at which the core calls features, inside the transaction that it is in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cards.card import Button, Card
from cards.tree import Block, Blocks
from cards.wording import Words
from gateway.model import Host, Person, Request, Session, Turn
from gateway.store.rows import Document
from host_agent.api.events import TurnEnded

if TYPE_CHECKING:
    from gateway.store.transaction import Tx


@dataclass(frozen=True)
class Subject:
    """What an approval asks for, as its card shows that. A feature may draw its own."""

    title: str
    body: Sequence[Block]
    document: Document | None = None
    note: Blocks = ()  # at the end, while the request is open
    alternative: Button | None = None  # the only choice besides Allow and Deny


class Hooks:
    """What a feature may add to the core's work. It overrides the methods that it needs."""

    def turn_ended(self, tx: "Tx", turn: Turn, ended: TurnEnded) -> None:
        """Its result has been posted."""

    def wait_changed(self, tx: "Tx", before: Turn, after: Turn) -> None:
        """It has begun or ceased to wait for its provider, or is due to try again. It is saved."""

    def access_changed(self, tx: "Tx", of: Person | Host) -> None:
        """This person has lost rights, or this workstation has lost a share or was revoked."""

    def host_changed(self, tx: "Tx", before: Host, after: Host) -> None:
        """What it offers has changed, or whether it can be reached."""

    def restored(self, tx: "Tx") -> None:
        """The store has come back from a backup."""

    def prune(self, tx: "Tx") -> set[str]:
        """Delete what has expired. Returns the sessions that have to stay, however old."""
        return set()

    def hides_result(self, turn: Turn, ended: TurnEnded) -> bool:
        return False

    def add_to_result(
        self, words: Words, card: Card, turn: Turn, ended: TurnEnded, session: Session
    ) -> Card:
        """For a result that reports on work: not one that was cancelled, or joined another turn."""
        return card

    def label(self, words: Words, turn: Turn) -> str:
        """For the titles of a turn's cards, if the feature started it and no person did."""
        return ""

    def approval_subject(self, words: Words, request: Request) -> Subject | None:
        """How an approval is shown, if it is the feature that asks."""
        return None
