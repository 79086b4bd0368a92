"""`/status`. It is answered from the gateway's own records, so it never waits for a workstation."""

from cards.card import Card
from cards.tree import Blocks
from gateway.calls import Call, command
from gateway.sessions import overview
from gateway.store import tables
from gateway.views import status
from gateway.views.actions import StopTurn
from gateway.views.phrases import rows, shorten


@command("status", "session", role="viewer")
def show_status(call: Call, _argument: str) -> None:
    tx, words = call.tx, call.words
    session = call.session_here()
    body: Blocks = status.session_facts(words, session, call.host(session)) if session else ()
    if call.place.direct:
        body += overview.everything(tx, call.person, call.place)
        if session and call.host(session).owner == call.person.id:
            body += status.terminal_hint(words, session)
    else:  # a group hears only of its own session
        body += overview.of_session(tx, call.person, words, session.id if session else "")
    body += status.troubles(words, _troubles(call))
    running = overview.running(tx, call.person) if call.place.direct else []
    stops = [
        StopTurn(turn=turn.id).button(f"{words('turn.stop')}: {shorten(turn.text, 24)}", "danger")
        for turn in running[: status.LISTED]
    ]
    call.reply(Card(words("status.title"), body, buttons=rows(stops)), session)


def _troubles(call: Call) -> dict[str, str]:
    troubles, c = dict(call.gateway.troubles()), tables.desired_cards.c
    stuck = c.state == "held", c.withheld_from == "", ~c.id.startswith("stranger:")
    if held := tables.desired_cards.count(call.tx, *stuck):
        troubles[call.words("status.delivery")] = call.words("status.held", n=held)
    return troubles
