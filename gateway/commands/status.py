"""`/status`. It is answered from the gateway's own records, so it never waits for a workstation."""

from cards.card import Card
from cards.tree import Blocks
from gateway import overview, sessions
from gateway.calls import Call, command
from gateway.store import tables
from gateway.views import status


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
    call.reply(Card(words("status.title"), body + status.troubles(words, troubles)))
