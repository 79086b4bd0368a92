"""Edits and recalls of a prompt that still waits. The workstation has the last word on each."""

from dataclasses import replace

from cards.card import Amendment
from gateway import typed
from gateway.calls import Call, prompts
from gateway.model import UNSENT, RefusalError, Turn
from gateway.people import access
from gateway.sessions import outbox, turns
from gateway.store import tables
from gateway.store.rows import Seen
from gateway.store.transaction import Tx
from gateway.views.phrases import notice
from host_agent.api.invokes import Reword

WAITING = (*UNSENT, "accepted", "queued")


def edit(call: Call, turn: Turn | None, written: str, *, answer: bool) -> None:
    """Give a waiting prompt a new text. With `answer`, an edit that means nothing gets a card."""
    text = typed.clean(written)
    name, text = typed.command(text) or ("", text)
    if not (turn and access.has_role(call.person, "member")):
        if answer:
            raise RefusalError("amend.not_waiting")
    elif answer or text != _latest_text(call.tx, turn):  # a link's preview is an edit too
        if not text or name != ("sh" if turn.shell else ""):
            raise RefusalError("chat.edit_changes_kind")
        _reword(call, turn, text)


def recall(call: Call, turn: Turn | None, *, answer: bool) -> None:
    if answer:
        if not (turn and turn.phase in WAITING):
            raise RefusalError("amend.not_waiting")
        tables.inbox.save(call.tx, Seen(_awaited(turn), call.tx.now))
    if turn:
        prompts.stop(call, [turn], only_queued=True)


def confirm_edit(call: Call, turn: Turn, text: str) -> None:
    turns.show(call.tx, replace(turn, text=text))
    written = f"{call.words.prefix}sh {text}" if turn.shell else text
    _confirm(call, "turn.reworded", Amendment(_message(turn), written))


def confirm_recall(call: Call, turn: Turn) -> None:
    if tables.inbox.delete(call.tx, tables.inbox.c.id == _awaited(turn)):
        _confirm(call, "amend.recalled", Amendment(_message(turn)))


def _reword(call: Call, turn: Turn, text: str) -> None:
    if turn.phase not in WAITING:
        raise RefusalError("chat.edit_too_late")
    session = tables.sessions.one(call.tx, turn.session)
    access.require_use(call.tx, call.person, call.place, session)
    prompts.require_length(text)
    call.record("asked", text, session)
    if turn.phase in UNSENT:
        outbox.amend_prompt(call.tx, turn.id, text=text)
        turns.show(call.tx, replace(turn, text=text))
    if turn.phase == "held":
        confirm_edit(call, turn, text)
    else:  # also for an unconfirmed prompt: the host may have it, and only its answer be lost
        call.order(Reword(turn=turn.id, text=text), session, in_line=True)


def _latest_text(tx: Tx, turn: Turn) -> str:
    """A prompt's text, after the edits that the workstation has yet to answer."""
    c = tables.outbox.c
    unanswered = tables.outbox.find(tx, c.name == Reword.name, by=(c.position.desc(),))
    edits = (Reword.model_validate_json(each.body) for each in unanswered)
    return next((each.text for each in edits if each.turn == turn.id), turn.text)


def _confirm(call: Call, key: str, amendment: Amendment) -> None:
    call.reply(replace(notice(call.words(key)), confirms=amendment))


def _message(turn: Turn) -> str:
    return turn.origin.removeprefix(f"{turn.place.chat_id} ")


def _awaited(turn: Turn) -> str:
    return f"{turn.origin} awaits its recall"
