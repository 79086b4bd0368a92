"""`/new`, `/sessions` and `/quiet`."""

from dataclasses import replace

from gateway import prompts, sessions, turns, typed
from gateway.calls import Call, command
from gateway.model import RefusalError, Session
from gateway.store import tables
from gateway.views.phrases import dotted, picker

LISTED = 10


@command("new", "session")
def new(call: Call, text: str) -> None:
    call.session_to_replace()
    session = sessions.begin(call.tx, call.person, call.place)
    if text:
        prompts.submit(call.within(session.id), text)
    else:
        call.show_session("session.begun", session)


@command("sessions", "session")
def list_sessions(call: Call, wanted: str) -> None:
    current = call.session_to_replace()
    # A group hears only of what was said in it.
    mine = [
        session
        for session in sessions.recent(call.tx, call.person)
        if session.title and (call.place.direct or session.chat_id == call.place.chat_id)
    ]
    if wanted:
        session = sessions.switch(call.tx, call.person, call.place, _among(wanted, mine))
        call.show_session("session.switched", session)
        return
    if not mine:
        raise RefusalError("session.none")
    busy = {turn.session for turn in turns.unfinished(call.tx)}
    choices = [(s.id, "⏳ " * (s.id in busy) + dotted(s.title, s.setup.project)) for s in mine]
    title = call.words("session.pick")
    call.reply(picker(title, "sessions", choices[:LISTED], current.id if current else None))


@command("quiet", "session")
def quiet(call: Call, argument: str) -> None:
    session = call.session()
    wanted = {"": not session.quiet, "on": True, "off": False}.get(typed.word(argument))
    if wanted is None:
        raise RefusalError("session.quiet_usage")
    tables.sessions.save(call.tx, replace(session, quiet=wanted))
    turns.refresh(call.tx, tables.turns.c.session == session.id)
    call.say("session.quiet_on" if wanted else "session.quiet_off")


def _among(wanted: str, listed: list[Session]) -> Session:
    """People give its number, and buttons its id."""
    numbered = [listed[index] for index in typed.numbers(wanted, len(listed))]
    if not (found := numbered or [each for each in listed if each.id == wanted]):
        raise RefusalError("session.unknown")
    return found[0]
