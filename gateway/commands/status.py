"""`/status`. It is answered from the gateway's own records, so it never waits for a workstation."""

from cards.card import Button, Card
from cards.tree import Blocks
from gateway import overview, sessions
from gateway.calls import Call, command
from gateway.store import tables
from gateway.views import status
from gateway.views.phrases import rows, shorten


@command("status", "session", role="viewer")
def show_status(call: Call, _argument: str) -> None:
    tx, words = call.tx, call.words
    session = sessions.current(tx, call.person, call.place)
    body: Blocks = status.session_facts(words, session, call.host(session)) if session else ()
    if call.place.direct:
        body += overview.everything(tx, call.person, call.place)
        body += (
            status.terminal_hint(words, session)
            if session and call.host(session).owner == call.person.id
            else ()
        )
    else:  # a group hears only of its own session
        body += overview.of_session(tx, call.person, words, session.id if session else "")
    troubles = dict(call.about.troubles())
    postings = tables.postings
    stuck = postings.c.state == "held", ~postings.c.id.startswith("stranger:")
    if held := postings.count(tx, *stuck):
        troubles[words("status.delivery")] = words("status.held", n=held)
    running = overview.running(tx, call.person) if call.place.direct else []
    stops = [
        Button(f"{words('turn.stop')}: {shorten(t.text, 24)}", f"halt {t.id}", "danger")
        for t in running
    ]
    body += status.troubles(words, troubles)
    call.reply(Card(words("status.title"), body, buttons=rows(stops[: status.LISTED])))
