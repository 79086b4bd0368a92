"""The button by which a guest withdraws what was asked of the owner, or the owner declines it."""

from gateway import handoff
from gateway.calls import Call, command
from gateway.handoff import Outcome
from gateway.model import RefusalError
from gateway.views.handoff import WITHDRAW


@command(WITHDRAW, None)
def withdraw(call: Call, name: str) -> None:
    """It needs no right on the workstation, so it still works once a share has ended."""
    if not (session := call.session_here()):
        raise RefusalError("chat.stale_button")
    topic, who = handoff.find(call.tx, session.id, name), call.person.id
    if topic.outcome:
        raise RefusalError("handoff.settled")
    if who not in (topic.guest, call.host(session).owner):
        raise RefusalError("chat.not_your_button", owner=topic.guest)
    said = "handoff.withdrawn" if who == topic.guest else "handoff.declined"
    handoff.settle(call.tx, session.id, name, Outcome(said=said, values={"who": who}, done=False))
