"""How what a person wrote becomes a turn, and how it is changed or taken back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from channels.protocol import Message, Quoted
from gateway import access, outbox, turns
from gateway.calls import Call
from gateway.model import UNFINISHED, UNSENT, RefusalError, Turn
from gateway.store import tables
from gateway.store.rows import Draft
from gateway.views.phrases import shorten
from host_agent.api.invokes import Prompt, Stop
from host_agent.api.values import Excerpt

LONGEST_PROMPT = 100_000  # characters
LONGEST_EXCERPT = 4_000
MOST_WAITING = 50  # turns of one person
ALBUM_PAUSE = 1.0  # seconds without a further picture, after which an album is complete


def submit(call: Call, text: str, **fields: Any) -> Turn:
    """`fields` are those of `Prompt`."""
    tx, session = call.tx, call.session()
    require_length(text)
    if call.origin and tables.turns.count(tx, tables.turns.c.origin == call.origin):
        raise RefusalError("turn.sent_already")
    theirs = tables.turns.c.person == call.person.id, tables.turns.c.phase.in_(UNFINISHED)
    if tables.turns.count(tx, *theirs) >= MOST_WAITING:
        raise RefusalError("chat.too_many_waiting", most=MOST_WAITING)
    prompt = call.draft_order(Prompt, session.id, text=text, setup=session.setup, **fields)
    outbox.enqueue(tx, session.host, prompt, call.place, in_line=True, at=call.sent_at)
    tables.sessions.save(tx, replace(session, title=session.title or shorten(text), used_at=tx.now))
    turn = Turn(
        prompt.key,
        session.id,
        session.host,
        call.person.id,
        call.place,
        tx.now,
        text,
        call.origin,
        prompt.shell,
    )
    if prompt.resumes and (interrupted := tables.turns.get(tx, prompt.resumes)):
        turn = replace(turn, job=interrupted.job, silent=interrupted.silent)
    turns.show(tx, turn)
    call.record("asked", text, session)
    return turn


def submit_message(call: Call, message: Message, text: str) -> None:
    """A message that still has files or history to fetch takes its place in line as a draft."""
    tx = call.tx
    album = message.album and f"{call.place.chat_id} {message.album}"
    due_at = tx.now + (ALBUM_PAUSE if album else 0)
    if album and (draft := tables.drafts.first(tx, tables.drafts.c.album == album)):
        tables.drafts.save(tx, replace(draft, messages=(*draft.messages, message), due_at=due_at))
        turn = tables.turns.one(tx, draft.id)
        rewrite(call, turn, "\n".join(filter(None, [turn.text, text])))
        return
    joins_thread = bool(message.address.thread) and not message.direct and not call.session().title
    turn = submit(call, text, excerpts=excerpts(message.quoted, message))
    if message.attachments or joins_thread:
        tables.outbox.change(tx, tables.outbox.c.id == turn.id, state="draft")
        tx.wake(tables.drafts.save(tx, Draft(turn.id, album, (message,), joins_thread, due_at)))


def excerpts(quoted: Sequence[Quoted], within: Message) -> tuple[Excerpt, ...]:
    return tuple(
        Excerpt(
            author=each.author,
            text=each.text[:LONGEST_EXCERPT] + "…" * (len(each.text) > LONGEST_EXCERPT),
            foreign=not each.from_bot and each.author_id != within.sender.id,
        )
        for each in quoted
        if each.text.strip()
    )


def rewrite(call: Call, turn: Turn, text: str) -> None:
    require_length(text)
    outbox.amend_prompt(call.tx, turn.id, text=text)
    turns.show(call.tx, replace(turn, text=text))


def stop(call: Call, stopping: Sequence[Turn], *, only_queued: bool = False) -> None:
    """Stop turns of one session, whether or not they have reached the workstation."""
    session = tables.sessions.one(call.tx, stopping[0].session)
    if any(turn.person != call.person.id for turn in stopping):  # one's own can always be stopped
        access.require_use(call.tx, call.person, call.place, session)
    for turn in stopping:
        if turn.phase in UNSENT:
            turns.withdraw(call.tx, turn)
    call.order(Stop, session, turns=[turn.id for turn in stopping], only_queued=only_queued)


def require_length(text: str) -> None:
    if len(text) > LONGEST_PROMPT:
        raise RefusalError("chat.prompt_too_long", most=f"{LONGEST_PROMPT:,}")
