"""One loop for each chat of a channel, making one call at a time."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

from sqlalchemy import Select, bindparam, case

from cards.card import Card
from cards.pages import paginate
from channels.protocol import (
    Address,
    Channel,
    ChannelError,
    GoneError,
    HeldError,
    QuotaError,
    RejectedError,
    ThrottledError,
    Upload,
)
from gateway.delivery import messages, moves, steps
from gateway.delivery.desired import Chat
from gateway.delivery.pace import Pace, progress_rest
from gateway.delivery.steps import Change, FollowUp, Remove, Send, Step
from gateway.keyed_tasks import RETRY_SECONDS, KeyedTasks
from gateway.store.facts import Advanced, CallFailed
from gateway.store.rows import SPARE, DesiredCard, Document
from gateway.store.tables import desired_cards
from gateway.store.transaction import Store, Tx
from host_agent.api.values import File
from relay.files import Blobs
from storage.migrate import StoreError
from storage.statements import Statement

log = logging.getLogger(__name__)

CARDS_REMEMBERED = 64
AGES_REMEMBERED = 4096
LONGEST_DELAY = 30  # seconds. No card is put off for longer, so the clock has been set back.

OnQuota = Callable[[Tx, str], None]  # hears why the bot may send no more

_C = desired_cards.c
_HASTEN = Statement(
    desired_cards.table.update()
    .where(_C.channel == bindparam("on"), _C.chat == bindparam("within"))
    .where(_C.rank == SPARE, _C.not_before > bindparam("soon"))
    .values(not_before=bindparam("soon"))
)


class Delivery:
    """Brings the chats of one channel up to their desired cards."""

    def __init__(
        self, store: Store, blobs: Blobs, name: str, channel: Channel, on_quota: OnQuota
    ) -> None:
        self._store = store
        self._blobs = blobs
        self._name = name
        self._channel = channel
        self._on_quota = on_quota
        self._pace = Pace(channel.capabilities)
        # A long card takes a while to cut up, and is cut again for each of its pages.
        self._paginate = lru_cache(CARDS_REMEMBERED)(partial(paginate, fits=channel.fits))
        self._tasks = KeyedTasks(self._advance)
        # When a progress card was first shown, by its position.
        self._first_shown = lru_cache(AGES_REMEMBERED)(lambda _position: store.clock())
        self._heard: dict[str, float] = {}  # by chat: when someone last wrote or pressed there
        self.trouble: str | None = None  # why the last call failed, until one succeeds

    async def run(self) -> None:
        with self._store.listening(Chat, self._wake):
            due = desired_cards.c.state == "due", desired_cards.c.channel == self._name
            for desired in await self._store.run(desired_cards.find, *due):
                self._wake(Chat(desired.channel, desired.chat))
            await self._tasks.run()

    def heard(self, tx: Tx, chat: Chat) -> None:
        """Note that someone is looking: progress speeds up, and a spent quota is tried again."""
        self._pace.pause_all(0)
        can = self._channel.capabilities
        if can.slowest_progress_seconds:
            self._heard[chat.chat] = tx.now
            soon = tx.now + can.progress_seconds
            if _HASTEN.run(tx.db, on=chat.channel, within=chat.chat, soon=soon):
                tx.wake(chat)

    def _wake(self, chat: Chat) -> None:
        if chat.channel == self._name:
            self._tasks.wake(chat)

    async def _advance(self, chat: Chat) -> float | None:
        desired, chat_id = await self._store.run(_most_urgent, chat)
        if not desired:
            return None
        if 0 < (early := desired.not_before - self._store.clock()) <= LONGEST_DELAY:
            return early
        after = desired
        if step := await self._next_step(desired):
            spare, direct = desired.rank == SPARE, desired.place.direct
            if wait := self._pace.wait(chat.chat, time.monotonic(), direct=direct, spare=spare):
                return wait
            self._pace.calling(chat.chat, time.monotonic())
            after = await self._attempt(desired, step, Address(chat_id, desired.place.thread))
            if after is desired:
                return 0
        if after.state == "due" and not (step and await self._next_step(after)):
            after = replace(after, state="shown")
        rest = self._rest(desired) if step and desired.card.kind == "progress" else 0
        # An edit can be made twice, so its record need not wait for the disk.
        repeatable = step is None or isinstance(step, Change)
        run = self._store.run_unsynced if repeatable else self._store.run
        while True:  # starting over would send it again, for as long as the disk is full
            try:
                await run(_record, after, rest)
            except StoreError:
                await asyncio.sleep(RETRY_SECONDS)
            else:
                return 0

    def _rest(self, desired: DesiredCard) -> float:
        since = max(self._first_shown(desired.position), self._heard.get(desired.chat, 0))
        age = self._store.clock() - since
        return min(progress_rest(self._channel.capabilities, age), LONGEST_DELAY)

    async def _next_step(self, desired: DesiredCard) -> Step | None:
        can = self._channel.capabilities
        return await asyncio.to_thread(steps.next_step, desired, can, self._paginate)

    async def _attempt(self, desired: DesiredCard, step: Step, to: Address) -> DesiredCard:
        """Take one step. Returns the same record if the step must be tried again."""
        try:
            message = await self._call(desired, step, to)
        except StoreError:
            raise
        except HeldError:
            return replace(desired, state="held")
        except (GoneError, RejectedError) as error:
            self._store.notify(CallFailed(self._name, "refused"))
            log.warning("%s refused part of a %s: %s", self._name, desired.card.kind, error)
            if isinstance(error, GoneError) and isinstance(step, Send) and to.thread:
                return replace(desired, place=replace(desired.place, thread=""))
            return steps.refused(desired, step)
        except ThrottledError as error:
            await self._back_off(desired, error)
            return desired
        except ChannelError as error:
            self._store.notify(CallFailed(self._name, "unreachable"))
            self._cannot_send(error)
            self._pace.failed(desired.chat, time.monotonic())
            return desired
        except Exception:  # a fault with one card must not block the chat's others
            self._store.notify(CallFailed(self._name, "crashed"))
            log.exception("%s failed on a %s", self._name, desired.card.kind)
            return steps.refused(desired, step)
        self.trouble = None
        self._pace.succeeded(desired.chat)
        return steps.done(desired, step, message)

    async def _back_off(self, desired: DesiredCard, error: ThrottledError) -> None:
        self._store.notify(CallFailed(self._name, "throttled"))
        if not isinstance(error, QuotaError):
            self._pace.failed(desired.chat, time.monotonic(), error.seconds)
            return
        self._cannot_send(error)
        self._pace.pause_all(time.monotonic() + error.seconds)
        await self._store.run(self._on_quota, str(error))

    def _cannot_send(self, error: ChannelError) -> None:
        log.warning("Cannot send through %s: %s", self._name, error)
        self.trouble = f"cannot send: {error}"

    async def _call(self, desired: DesiredCard, step: Step, to: Address) -> str:
        # This process may have been frozen since it read the card, and another have sent it.
        vouch = self._store.database.vouch
        vouch()
        match step:
            case Send(part):
                key = _key(desired, len(desired.shown), desired.forms)
                if isinstance(part.content, Card):
                    return await self._channel.send(to, part.content, key)
                upload = await self._upload(part.content)
                vouch()
                return await self._channel.send_file(to, upload, key)
            case FollowUp(card):
                await self._channel.send(to, card, _key(desired, desired.changed_at, card.status))
            case Change(index, _, card):
                await self._channel.edit(to, desired.shown[index].message, card)
            case Remove():
                await self._channel.delete(to, desired.shown[-1].message)
        return ""

    async def _upload(self, file: Document | File) -> Upload:
        if isinstance(file, Document):
            return Upload(file.name, "text/plain", file.text.encode(errors="replace"))
        data = await asyncio.to_thread(self._blobs.path(file.digest).read_bytes)
        return Upload(file.name, file.media_type, data)


def _key(desired: DesiredCard, *which: object) -> str:
    """The idempotency key of one message: the same for every try, also across a restart."""
    return uuid.uuid5(uuid.NAMESPACE_OID, repr((desired.id, desired.position, which))).hex


def _most_urgent(tx: Tx, chat: Chat) -> tuple[DesiredCard | None, str]:
    asked = {"now": tx.now, "latest": tx.now + LONGEST_DELAY}
    desired = desired_cards.first_of(tx, _by_urgency(), **vars(chat), **asked)
    return desired, moves.present_id(tx, chat)


@cache
def _by_urgency() -> Select[Any]:
    """The card to deal with next in one chat. Those whose time has not come go last."""
    c = desired_cards.c
    here = c.channel == bindparam("channel"), c.chat == bindparam("chat")
    due = desired_cards.all.where(c.state == "due", *here, c.fetch_from.is_(None))
    early = c.not_before.between(bindparam("now"), bindparam("latest"))
    when = case((early, c.not_before), else_=0)
    # Progress cards take turns; everything else keeps its order.
    fairly = case((c.rank == SPARE, c.not_before), else_=0)
    return due.order_by(when, c.rank, fairly, c.position).limit(1)


def _record(tx: Tx, after: DesiredCard, rest: float) -> None:
    """Keep what is now shown, without undoing a revision made meanwhile."""
    stored = desired_cards.get(tx, after.id)
    if not stored or stored.position != after.position:
        return
    paused = stored.card.kind == "progress" and not stored.retired and rest
    recorded = replace(
        stored,
        place=after.place,
        forms=after.forms,
        shown=tuple(each if each.since else replace(each, since=tx.now) for each in after.shown),
        status_shown=after.status_shown,
        state=after.state if stored.revision == after.revision else "due",
        not_before=tx.now + rest if paused else stored.not_before,
    )
    desired_cards.save(tx, recorded)
    messages.record_sent(tx, stored, recorded)
    tx.facts.append(Advanced(after))
