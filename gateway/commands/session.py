"""`/new`, `/sessions` and `/quiet`."""

from dataclasses import replace

from gateway import typed
from gateway.calls import Call, command, on_press, prompts
from gateway.model import RefusalError, Session
from gateway.sessions import sessions, turns
from gateway.store import tables
from gateway.views.actions import ButtonAction
from gateway.views.phrases import dotted, picker

LISTED = 10


class SwitchSession(ButtonAction, frozen=True):
    kind = "switch-session"
    session: str


@command("new", "session")
def new(call: Call, text: str) -> None:
    call.session_to_replace()
    session = sessions.begin(call.tx, call.person, call.place)
    call, message = call.within(session.id), call.message
    if message and (message.attachments or (message.quoted and text)):
        prompts.submit_message(call, message, text)
    elif not typed.says_nothing(text):
        prompts.submit(call, text)
    else:
        call.show_session("session.begun", session)


@command("sessions", "session")
def list_sessions(call: Call, wanted: str) -> None:
    here = call.session_to_replace()
    # A group hears only of what was said in it.
    mine = [
        session
        for session in sessions.recent(call.tx, call.person)
        if _label(call, session) and (call.place.direct or session.chat_id == call.place.chat_id)
    ]
    if wanted:
        session = sessions.switch(call.tx, call.person, call.place, _among(wanted, mine))
        call.show_session("session.switched", session)
        return
    if not mine:
        raise RefusalError("session.none")
    busy = {turn.session for turn in turns.unfinished(call.tx)}
    choices = [
        (each.id, "⏳ " * (each.id in busy) + dotted(_label(call, each), each.setup.project))
        for each in mine[:LISTED]
    ]
    title, current = call.words("session.pick"), here.id if here else None
    call.reply(picker(title, lambda each: SwitchSession(session=each), choices, current))


@on_press(SwitchSession)
def switch(call: Call, action: SwitchSession) -> None:
    list_sessions.run(call, action.session)


@command("quiet", "session")
def quiet(call: Call, argument: str) -> None:
    session = call.session()
    wanted = {"": not session.quiet, "on": True, "off": False}.get(typed.word(argument))
    if wanted is None:
        raise RefusalError("session.quiet_usage")
    tables.sessions.save(call.tx, replace(session, quiet=wanted))
    turns.refresh(call.tx, tables.turns.c.session == session.id)
    call.say("session.quiet_on" if wanted else "session.quiet_off")


def _label(call: Call, session: Session) -> str:
    """A session's title or, if it has only run commands, the last of them."""
    if session.title or not session.used_at:
        return session.title
    c = tables.turns.c
    last = tables.turns.first(call.tx, c.session == session.id, by=(c.created_at.desc(),))
    return last.text if last else ""


def _among(wanted: str, listed: list[Session]) -> Session:
    """The listed session with this number or id."""
    numbered = [listed[index] for index in typed.numbers(wanted, len(listed))]
    if len(found := numbered or [each for each in listed if each.id == wanted]) != 1:
        raise RefusalError("session.unknown")
    return found[0]
