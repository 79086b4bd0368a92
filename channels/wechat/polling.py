"""The long poll: messages, their context tokens and the cursor are committed together."""

import asyncio
import logging
from contextlib import suppress

from channels.backoff import Retries
from channels.protocol import ChannelError, HeldError, Inlet, Message, RejectedError
from channels.tencent.recent import recall
from channels.wechat.api import Api, StaleTokenError
from channels.wechat.budget import Context, context_note
from channels.wechat.messages import QUOTABLE, Quotable, kept, read_message, with_quote
from channels.wechat.wire import FROM_PERSON, Incoming, Reply, Updates

log = logging.getLogger(__name__)


class Poller:
    def __init__(self, api: Api, inlet: Inlet) -> None:
        self._api = api
        self._inlet = inlet
        self._cursor_note = f"cursor:{api.fingerprint}"
        self._wait = api.timing.poll

    async def run(self) -> None:
        """Returns when the token has gone stale."""
        retries, polls_fail = Retries(self._api.timing.backoff), False
        while True:
            greeted = False
            try:
                # A server that answers greetings but fails polls must not pass for healthy.
                if (greeted := await self._greet()) and not polls_fail:
                    self._inlet.report(None)
                while True:
                    await self._poll()
                    retries.succeeded()
            except StaleTokenError:
                return
            except ChannelError as failure:
                polls_fail = greeted
                self._inlet.report(str(failure))
                await retries.wait_after(failure)

    async def _greet(self) -> bool:
        """Shows at once that the server is there, which an idle poll takes half a minute to."""
        with suppress(RejectedError, HeldError):
            await self._api.post("msg/notifystart", {}, Reply)
            return True
        return False

    async def _poll(self) -> None:
        cursor = await self._inlet.note(self._cursor_note) or ""
        asked = {"get_updates_buf": cursor}
        updates = await self._api.post("getupdates", asked, Updates, self._wait)
        self._inlet.report(None)
        self._wait = updates.longpolling_timeout_ms / 1000 or self._wait
        notes = {self._cursor_note: updates.get_updates_buf or cursor}
        messages, batch = [], dict[str, Quotable]()
        for message, incoming in filter(None, map(_read, updates.msgs or ())):
            said = batch[message.id] = Quotable(
                message.text, message.attachments, unread=message.unread
            )
            notes |= kept(message.id, said)
            context = Context(message=message.id, token=incoming.context_token)
            notes[context_note(message.sender.id)] = context.model_dump_json()
            quoted = batch.get(message.reply_to) or await self._recall(message.reply_to)
            messages.append(with_quote(message, incoming, quoted))
        if messages or notes[self._cursor_note] != cursor:
            await self._inlet.accept(*messages, notes=notes)
        else:  # a server that does not wait must not be asked in a tight loop
            await asyncio.sleep(self._api.timing.backoff.first)

    async def _recall(self, message: str) -> Quotable | None:
        stored = message and await recall(self._inlet, message)
        return QUOTABLE.validate_json(stored) if stored else None


def _read(raw: object) -> tuple[Message, Incoming] | None:
    try:
        incoming = Incoming.model_validate(raw)
        return (read_message(incoming), incoming) if incoming.message_type == FROM_PERSON else None
    except ValueError:  # its text would quote the message and its context token
        log.warning("Skipping a WeChat message that cannot be read")
        return None
