"""Completes the prompts that wait for further pieces, files, transcripts or a thread's history."""

import asyncio
import logging
import mimetypes
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from cards.card import Card
from cards.tree import Quote, plain
from channels.protocol import Attachment, Channel, ChannelError, ThrottledError, UnavailableError
from gateway.calls import Call, GatewayInfo, decisions, prompts
from gateway.delivery import desired
from gateway.intake import bundles, dispatch
from gateway.keyed_tasks import KeyedTasks
from gateway.model import RefusalError
from gateway.sessions import outbox, turns
from gateway.store import copies, tables
from gateway.store.rows import Bundle, Draft
from gateway.store.transaction import Store, Tx
from gateway.views.phrases import shorten
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Prompt
from host_agent.api.values import Excerpt, File, Problem
from relay.errors import LinkError
from relay.files import Blobs

log = logging.getLogger(__name__)

LARGEST_ATTACHMENT = 20_000_000  # bytes
MOST_ATTACHMENTS = 20  # in one turn
MOST_HISTORY = 30  # messages
LONGEST_OUTAGE = 300  # seconds for which a platform is waited for
RETRY_SECONDS = 3

Transcribe = Callable[[Path, str], Awaitable[str]]  # of a recording and its media type


class DraftError(Exception):
    """The prompt cannot be completed, and so must not run."""

    def __init__(self, code: str, detail: str = "", **values: object) -> None:
        super().__init__(code)
        texts = {name: str(value) for name, value in values.items()}
        self.problem = Problem(code=code, values=texts, detail=detail)


@dataclass
class _Gathered:
    files: list[File] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    history: tuple[Excerpt, ...] = ()


@dataclass(frozen=True)
class Drafts:
    store: Store
    blobs: Blobs
    gateway: GatewayInfo
    channels: Mapping[str, Channel]
    transcribe: Transcribe

    async def run(self) -> None:
        drafts = KeyedTasks(self._complete)
        waiting = KeyedTasks[str](lambda name: self.store.run(_complete_bundle, self.gateway, name))
        with (
            self.store.listening(Draft, lambda draft: drafts.wake(draft.id)),
            self.store.listening(Bundle, lambda bundle: waiting.wake(bundle.id)),
        ):
            await self.store.run(_resume)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(drafts.run())
                tasks.create_task(waiting.run())

    async def _complete(self, turn_id: str) -> float | None:
        if not (draft := await self.store.run(tables.drafts.get, turn_id)):
            return None
        turn = await self.store.run(tables.turns.one, turn_id)
        try:
            gathered = await self._gather(self.channels[turn.place.channel], draft)
        except DraftError as error:
            await self.store.run(_fail, draft, error.problem)
        except Exception as error:
            passing = isinstance(error, UnavailableError | ThrottledError)
            if passing and self.store.clock() < draft.due_at + LONGEST_OUTAGE:
                return RETRY_SECONDS
            expected = isinstance(error, ChannelError)
            log.warning("Could not fetch an attachment", exc_info=not expected)
            detail = str(error) if expected else ""
            await self.store.run(_fail, draft, Problem(code="attachment_lost", detail=detail))
        else:
            await self.store.run(_finish, self.gateway, draft, gathered)
        return 0

    async def _gather(self, channel: Channel, draft: Draft) -> _Gathered:
        attachments = [each for message in draft.messages for each in message.attachments]
        if len(attachments) > MOST_ATTACHMENTS:
            raise DraftError("too_many_attachments", most=MOST_ATTACHMENTS)
        gathered = _Gathered()
        for attachment in attachments:
            if attachment.voice:
                gathered.transcripts.append(await self._transcript(channel, attachment))
            else:
                gathered.files.append(await self._spool(channel, attachment))
        if draft.wants_history:
            first = draft.messages[0]
            try:
                earlier = await channel.earlier(first)
                gathered.history = prompts.excerpts(earlier[-MOST_HISTORY:], first)
            except ChannelError as error:
                log.warning("Could not read a thread's history: %s", error)
        return gathered

    async def _spool(self, channel: Channel, attachment: Attachment) -> File:
        media_type = attachment.media_type or mimetypes.guess_type(attachment.name)[0] or ""
        name = attachment.name or f"file{mimetypes.guess_extension(media_type) or ''}"
        refusal = DraftError("attachment_too_large", name=name, mb=LARGEST_ATTACHMENT // 1_000_000)
        if (attachment.size or 0) > LARGEST_ATTACHMENT:
            raise refusal
        try:
            blob = await self.blobs.put(channel.download(attachment), LARGEST_ATTACHMENT)
        except LinkError:
            raise refusal from None
        await copies.keep_spooled(self.store, self.blobs.path(blob.digest))
        return File(name=name, media_type=media_type, size=blob.size, digest=blob.digest)

    async def _transcript(self, channel: Channel, voice: Attachment) -> str:
        if not (heard := voice.transcript.strip()):
            file = await self._spool(channel, voice)
            heard = (await self.transcribe(self.blobs.path(file.digest), file.media_type)).strip()
        if not heard:
            raise DraftError("nothing_heard")
        return heard


def _resume(tx: Tx) -> None:
    for draft in tables.drafts.find(tx):
        tx.wake(draft)
    # The next piece may have been sent while the gateway was down, and its channel must connect.
    for bundle in tables.bundles.find(tx, tables.bundles.c.due_at.is_not(None)):
        afresh = replace(bundle, arrived_at=tx.now, due_at=tx.now + bundles.LONGEST_PAUSE)
        tx.wake(tables.bundles.save(tx, afresh if bundle.message.sent_at else bundle))


def _complete_bundle(tx: Tx, gateway: GatewayInfo, name: str) -> float | None:
    bundle = tables.bundles.get(tx, name)
    if not bundle or bundle.due_at is None:
        return None
    if 0 < (early := bundle.due_at - tx.now) <= bundles.LONGEST_PAUSE:  # or the clock was set back
        return early
    dispatch.complete(tx, gateway, bundle)
    return None


def _finish(tx: Tx, gateway: GatewayInfo, draft: Draft, gathered: _Gathered) -> None:
    if tables.drafts.get(tx, draft.id) != draft:  # it was cancelled
        return
    tables.drafts.delete(tx, tables.drafts.c.id == draft.id)
    turn, outgoing = tables.turns.one(tx, draft.id), tables.outbox.one(tx, draft.id)
    text = "\n".join(filter(None, [turn.text, *gathered.transcripts]))
    quoted, files = Prompt.model_validate_json(outgoing.body).excerpts, tuple(gathered.files)
    history = tuple(each for each in gathered.history if each not in quoted)
    if outgoing.state == "draft":
        outbox.update(tx, replace(outgoing, state="ready"))
    outbox.amend_prompt(tx, turn.id, text=text, files=files, excerpts=history + quoted)
    turns.show(tx, replace(turn, text=text))
    title = shorten(text or ", ".join(file.name for file in files))
    sessions = tables.sessions
    sessions.change(tx, sessions.c.id == turn.session, sessions.c.title == "", title=title)
    if gathered.transcripts:
        to = turns.audience(tx, turn)
        said = Quote((plain("\n".join(gathered.transcripts)),))
        card = Card(to.words("file.heard"), (said,), footer=turns.where(tx, turn), kind="result")
        desired.post(tx, to, card)
    if gathered.transcripts and not files:
        spoken, person = draft.messages[0], tables.people.one(tx, turn.person)
        call = Call(tx, gateway, person, turn.place, turn.session, turn.origin)
        call = dispatch.as_reply(call, spoken)
        with suppress(RefusalError):  # it is no answer, and so runs as a prompt
            if dispatch.means_stop(call, spoken, text):
                turns.end(tx, turn, TurnEnded(outcome="done", silent=True))
                call.attempt(partial(dispatch.stop, call))
            elif decisions.answer_in_words(call, spoken, text):
                turns.end(tx, turn, TurnEnded(outcome="done", silent=True))


def _fail(tx: Tx, draft: Draft, problem: Problem) -> None:
    if tables.drafts.get(tx, draft.id):
        turns.end(tx, tables.turns.one(tx, draft.id), TurnEnded(outcome="failed", problem=problem))
