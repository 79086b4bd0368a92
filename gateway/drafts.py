"""Completes the prompts that wait for their files, their transcripts or their thread's history."""

import logging
import mimetypes
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cards.card import Card
from cards.tree import Quote, plain
from channels.protocol import Attachment, Channel, ChannelError, ThrottledError, UnavailableError
from gateway import board, decisions, outbox, prompts, turns
from gateway.calls import About, Call
from gateway.lanes import Lanes
from gateway.model import RefusalError
from gateway.store import copies, tables
from gateway.store.rows import Draft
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
PATIENCE = 300  # seconds for which a platform's outage is waited out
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


class Drafts:
    def __init__(
        self,
        store: Store,
        blobs: Blobs,
        about: About,
        channels: Mapping[str, Channel],
        transcribe: Transcribe,
    ) -> None:
        self._store = store
        self._blobs = blobs
        self._about = about
        self._channels = channels
        self._transcribe = transcribe
        self._lanes = Lanes(self._complete)

    async def run(self) -> None:
        with self._store.listening(Draft, lambda draft: self._lanes.wake(draft.id)):
            for draft in await self._store.run(tables.drafts.find):
                self._lanes.wake(draft.id)
            await self._lanes.run()

    async def _complete(self, turn_id: str) -> float | None:
        if not (draft := await self._store.run(tables.drafts.get, turn_id)):
            return None
        if (early := draft.due_at - self._store.clock()) > 0:
            return early
        turn = await self._store.run(tables.turns.one, turn_id)
        try:
            gathered = await self._gather(self._channels[turn.place.channel], draft)
        except DraftError as error:
            await self._store.run(_fail, draft, error.problem)
        except Exception as error:
            passing = isinstance(error, UnavailableError | ThrottledError)
            if passing and self._store.clock() < draft.due_at + PATIENCE:
                return RETRY_SECONDS
            log.warning(
                "Could not fetch an attachment", exc_info=not isinstance(error, ChannelError)
            )
            detail = str(error) if isinstance(error, ChannelError) else ""
            await self._store.run(_fail, draft, Problem(code="attachment_lost", detail=detail))
        else:
            await self._store.run(_finish, self._about, draft, gathered)
        return 0

    async def _gather(self, channel: Channel, draft: Draft) -> _Gathered:
        attachments = [each for message in draft.messages for each in message.attachments]
        if len(attachments) > MOST_ATTACHMENTS:
            raise DraftError("too_many_attachments", most=MOST_ATTACHMENTS)
        gathered = _Gathered()
        for attachment in attachments:
            if attachment.voice:
                gathered.transcripts.append(await self._hear(channel, attachment))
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
            blob = await self._blobs.put(channel.download(attachment), LARGEST_ATTACHMENT)
        except LinkError:
            raise refusal from None
        await copies.keep_spooled(self._store, self._blobs.path(blob.digest))
        return File(name=name, media_type=media_type, size=blob.size, digest=blob.digest)

    async def _hear(self, channel: Channel, voice: Attachment) -> str:
        if not (heard := voice.transcript.strip()):
            file = await self._spool(channel, voice)
            heard = (await self._transcribe(self._blobs.path(file.digest), file.media_type)).strip()
        if not heard:
            raise DraftError("nothing_heard")
        return heard


def _finish(tx: Tx, about: About, draft: Draft, gathered: _Gathered) -> None:
    if tables.drafts.get(tx, draft.id) != draft:  # it was cancelled, or the album has grown
        return
    tables.drafts.delete(tx, tables.drafts.c.id == draft.id)
    turn, outgoing = tables.turns.one(tx, draft.id), tables.outbox.one(tx, draft.id)
    text = "\n".join(filter(None, [turn.text, *gathered.transcripts]))
    quoted = Prompt.model_validate_json(outgoing.body).excerpts
    history = tuple(each for each in gathered.history if each not in quoted)
    if outgoing.state == "draft":
        outbox.update(tx, replace(outgoing, state="ready"))
    outbox.amend_prompt(
        tx, turn.id, text=text, files=tuple(gathered.files), excerpts=history + quoted
    )
    turns.show(tx, replace(turn, text=text))
    title = shorten(text or ", ".join(file.name for file in gathered.files))
    sessions = tables.sessions
    sessions.change(tx, sessions.c.id == turn.session, sessions.c.title == "", title=title)
    if gathered.transcripts:
        to = turns.audience(tx, turn)
        said = Quote((plain("\n".join(gathered.transcripts)),))
        board.post(tx, to, Card(to.words("file.heard"), (said,), kind="result"))
    if gathered.transcripts and not gathered.files:
        person, spoken_at = tables.people.one(tx, turn.person), outgoing.created_at
        call = Call(tx, about, person, turn.place, turn.session, sent_at=spoken_at)
        with suppress(RefusalError):  # it is no answer, and so runs as a prompt
            if decisions.answer_in_words(call, text):
                turns.end(tx, turn, TurnEnded(outcome="done", silent=True))


def _fail(tx: Tx, draft: Draft, problem: Problem) -> None:
    if tables.drafts.get(tx, draft.id):
        turns.end(tx, tables.turns.one(tx, draft.id), TurnEnded(outcome="failed", problem=problem))
