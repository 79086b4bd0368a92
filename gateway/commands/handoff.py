"""Takes back, or turns down, what a guest asked of a workstation's owner."""

from gateway.calls import Call, on_press
from gateway.model import RefusalError
from gateway.sessions import handoff
from gateway.sessions.handoff import Outcome
from gateway.views.actions import Withdraw


@on_press(Withdraw)
def withdraw(call: Call, action: Withdraw) -> None:
    """Close a guest's request. This needs no share, so it still works once that has ended."""
    if not (session := call.session_here()):
        raise RefusalError("chat.stale_button")
    topic, who = handoff.find(call.tx, session.id, action.topic), call.person.id
    if topic.outcome:
        raise RefusalError("handoff.settled")
    if who not in (topic.guest, call.host(session).owner):
        raise RefusalError("chat.not_your_button", owner=topic.guest)
    said = "handoff.withdrawn" if who == topic.guest else "handoff.declined"
    outcome = Outcome(said=said, values={"who": who}, done=False)
    handoff.settle(call.tx, session.id, action.topic, outcome)
