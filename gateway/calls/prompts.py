"""How what a person wrote becomes a turn, and how it is resumed or stopped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypedDict, Unpack, cast

from sqlalchemy import bindparam, func, select

from channels.protocol import Message, Quoted
from gateway import typed
from gateway.calls import Call
from gateway.delivery import bursts, desired
from gateway.model import UNFINISHED, UNSENT, RefusalError, Turn
from gateway.people import access
from gateway.sessions import outbox, turns
from gateway.store import tables
from gateway.store.rows import Draft
from gateway.store.transaction import Tx
from gateway.views.phrases import shorten
from host_agent.api.invokes import Prompt, Stop
from host_agent.api.values import Excerpt, File
from storage.statements import Statement

LONGEST_PROMPT = 100_000  # characters
LONGEST_EXCERPT = 4_000
MOST_WAITING = 50  # turns of one person

_THEIRS = tables.turns.c.person == bindparam("person"), tables.turns.c.phase.in_(UNFINISHED)
_WAITING = Statement(select(func.count()).where(*_THEIRS))


class Options(TypedDict, total=False):
    """The fields of `Prompt` that a caller chooses."""

    shell: bool
    slash: bool
    steers: bool
    scheduled: bool
    capped: bool
    resumes: str
    continues: str
    joint: str
    excerpts: tuple[Excerpt, ...]
    files: tuple[File, ...]


@contextmanager
def refusals_name(text: str) -> Iterator[None]:
    """Have refusals name this prompt, so that those of a burst can come as one card."""
    try:
        yield
    except RefusalError as refusal:
        refusal.prompt = text
        raise


def submit(call: Call, text: str, repeats: Turn | None = None, **options: Unpack[Options]) -> Turn:
    """Make a turn of a text, in the caller's session."""
    tx = call.tx
    with refusals_name(text):
        session = call.session()
        require_length(text)
        if _WAITING.scalar(tx.db, person=call.person.id) >= MOST_WAITING:
            raise RefusalError("chat.too_many_waiting", most=MOST_WAITING)
    if call.origin and tables.turns.having(tx, origin=call.origin):
        raise RefusalError("turn.sent_already")
    prompt = call.addressed(Prompt(text=text, setup=session.setup, **options), session.id)
    outbox.enqueue(tx, session.host, prompt, call.place, in_line=True, at=call.sent_at)
    is_command = prompt.shell or prompt.slash or session.is_shell_on(call.host(session))
    title = session.title or ("" if is_command else shorten(text))
    tables.sessions.save(tx, replace(session, title=title, used_at=tx.now))
    turn = Turn(prompt.key, session.id, session.host, call.person.id, call.place, tx.now, text)
    turn = replace(turn, origin=call.origin, shell=prompt.shell)
    if repeats:
        turn = replace(turn, job=repeats.job, silent=repeats.silent)
    turns.show(tx, turn := replace(turn, burst=turns.burst_of(tx, turn)))
    call.record("asked", text, session)
    return turn


def submit_message(call: Call, message: Message, text: str, **options: Unpack[Options]) -> None:
    """The same, with what a message quotes and holds.

    One that still has files or a thread's history to fetch takes its place in line as a draft.
    """
    tx, options["excerpts"] = call.tx, excerpts(message.quoted, message)
    turn = submit(call, text, **options)
    in_thread = bool(message.address.thread) and not message.direct
    is_first = in_thread and tables.turns.count(tx, tables.turns.c.session == turn.session) == 1
    joins_thread = is_first and not typed.command(typed.clean(message.text))
    if message.attachments or joins_thread:
        _complete_later(tx, Draft(turn.id, (message,), joins_thread, tx.now))


def _complete_later(tx: Tx, draft: Draft) -> None:
    tables.outbox.amend(tx, draft.id, state="draft")
    tx.wake(tables.drafts.save(tx, draft))


def has_enclosures(message: Message) -> bool:
    """Whether it brings files, or quotes anyone but the bot."""
    return bool(message.attachments) or any(not each.from_bot for each in message.quoted)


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


def resume(call: Call, turn_id: str) -> None:
    """Pick up a turn that was interrupted or refused, and any others that its card names."""
    _repeat(call, turn_id, resumes=True, said="turn.resumed", twice="turn.already_resumed")


def retry(call: Call, turn_id: str, *, resumes: bool) -> None:
    """The same for one that failed. Only its host could hold another's prompt to their rights."""
    author = turn_of_button(call, turn_id).person
    if not resumes and author != call.person.id:
        raise RefusalError("turn.retry_author_only", who=author)
    _repeat(call, turn_id, resumes=resumes, said="turn.retried", twice="turn.already_retried")


def _repeat(call: Call, turn_id: str, *, resumes: bool, said: str, twice: str) -> None:
    tx, turn = call.tx, turn_of_button(call, turn_id)
    if tables.turns.count(tx, tables.turns.c.origin == f"resume {turn_id}"):
        raise RefusalError(twice)
    for each in turns.sharing_result(tx, turn):
        options, original = Options(shell=each.shell), tables.originals.get(tx, each.id)
        if original:
            options |= cast(Options, original.prompt.model_dump(include=turns.BESIDES_TEXT))
        if resumes:
            options["resumes"] = each.id
        again = submit(replace(call, origin=f"resume {each.id}"), each.text, each, **options)
        if original and original.draft:
            _complete_later(tx, replace(original.draft, id=again.id, due_at=tx.now))
        tables.originals.delete(tx, tables.originals.c.id == each.id)
    bursts.close(tx, turns.result_key(turn))
    desired.close(tx, turns.result_key(turn), call.words(said, who=call.person.id))


def waiting_by_session(call: Call, turn_ids: Sequence[str]) -> dict[str, list[Turn]]:
    """Those of these turns that still wait for their provider."""
    found: dict[str, list[Turn]] = {}
    for turn in turns.unfinished(call.tx, tables.turns.c.id.in_(turn_ids)):
        if turn.activity.wait:
            found.setdefault(turn.session, []).append(turn)
    if not found:
        raise RefusalError("turn.none_waits")
    return found


def turn_of_button(call: Call, turn_id: str) -> Turn:
    call.require_session("chat.stale_button")
    if not (turn := tables.turns.get(call.tx, turn_id)):
        raise RefusalError("chat.stale_button")
    return turn


def stop(call: Call, stopping: Sequence[Turn], *, only_queued: bool = False) -> None:
    """Stop turns of one session, whether or not they have reached the workstation."""
    session = tables.sessions.one(call.tx, stopping[0].session)
    if any(turn.person != call.person.id for turn in stopping):  # one's own can always be stopped
        access.require_use(call.tx, call.person, call.place, session)
    for turn in stopping:
        if turn.phase in UNSENT:
            turns.withdraw(call.tx, turn)
    call.order(Stop(turns=tuple(turn.id for turn in stopping), only_queued=only_queued), session)


def require_length(text: str) -> None:
    if len(text) > LONGEST_PROMPT:
        raise RefusalError("chat.prompt_too_long", most=f"{LONGEST_PROMPT:,}")
