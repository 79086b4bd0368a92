"""Whom the workstation serves: its owner, and guests as far as both a share and its file allow."""

import time
from dataclasses import dataclass
from typing import Any

from host_agent.api.events import OfferChanged
from host_agent.api.invokes import Order
from host_agent.api.values import Actor, Mode, Right, Share, Workstation
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Harness
from host_agent.policy import lowest
from host_agent.store import sessions, shares
from host_agent.store.transaction import Transaction
from host_agent.workstation.offer import Offer


@dataclass(frozen=True)
class Rights:
    owner: str
    offer: Offer

    def may(self, tx: Transaction, actor: Actor, right: Right, project: str) -> bool:
        if actor.person == self.owner:
            return True
        return any(share.grants(actor, right, project, time.time()) for share in self._shares(tx))

    def authorise(self, tx: Transaction, order: Order[Any]) -> None:
        """Every order passes here. One that any guest may send checks the rest itself."""
        if order.actor.person == self.owner or order.guests == "checked":
            return
        if order.guests == "never":
            raise ProblemError("not_owner", owner=self.owner)
        if session := sessions.find(tx, order.session):
            project = session.project
        else:
            setup = getattr(order, "setup", None)
            project = (setup and setup.project) or next(iter(self.offer.settings.projects))
        self.require(tx, order.actor, project)

    def require_turn(self, tx: Transaction, actor: Actor, project: str, harness: Harness) -> None:
        self.require(tx, actor, project)
        guest, sh = actor.person != self.owner, self.offer.settings.sh
        if guest and harness.capabilities.takes_commands and sh != "guests":
            raise ProblemError("sh_not_for_guests", owner=self.owner)

    def vouched(self, peer_owner: str, claimed: Actor) -> Actor | None:
        """For whom a peer acts. One of another owner's can speak for that owner alone."""
        if peer_owner.lower() == self.owner.lower():
            return claimed
        return Actor(person=peer_owner) if claimed.person.lower() == peer_owner.lower() else None

    def cap(self, tx: Transaction, actor: Actor, project: str) -> Mode:
        """Someone who cannot approve gets nothing unasked but reads."""
        return "full" if self.may(tx, actor, "approve", project) else "ask"

    def may_set(self, tx: Transaction, actor: Actor, mode: Mode, project: str) -> bool:
        within_cap = lowest(mode, self.cap(tx, actor, project)) == mode
        return within_cap and self.may(tx, actor, "prompt", project)

    def check_shareable(self, share: Share) -> None:
        self.offer.check_project(share.project)
        for right in share.rights:
            if right not in self.offer.settings.projects[share.project].share:
                raise ProblemError("not_shareable", project=share.project, right=right)

    def described(self, tx: Transaction) -> Workstation:
        return self.offer.described().model_copy(update={"shares": tuple(self._shares(tx))})

    def announce(self, tx: Transaction) -> None:
        tx.append("", "", OfferChanged(workstation=self.described(tx)))

    def require(self, tx: Transaction, actor: Actor, project: str) -> None:
        if not self.may(tx, actor, "prompt", project):
            raise ProblemError("not_shared", owner=self.owner)

    def _shares(self, tx: Transaction) -> list[Share]:
        """As far as the file allows them today."""
        narrowed = []
        for share in shares.current(tx):
            project = self.offer.settings.projects.get(share.project)
            if rights := tuple(r for r in share.rights if project and r in project.share):
                narrowed.append(share.model_copy(update={"rights": rights}))
        return narrowed
