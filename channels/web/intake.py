"""Records what a person did in the history, and passes it to the gateway."""

import time

from aiohttp import web

from cards.text import card_text
from channels.protocol import (
    Address,
    Attachment,
    Edit,
    Inbound,
    Inlet,
    Message,
    Press,
    Quoted,
    Recall,
    Sender,
)
from channels.web.files import Files
from channels.web.history import History
from channels.web.wire import Act, Click, EditMessage, Entry, File, RecallMessage, Say

_QUOTE_CHARACTERS = 200


class Intake:
    def __init__(self, history: History, files: Files, inlet: Inlet) -> None:
        self._history = history
        self._files = files
        self._inlet = inlet

    async def take(self, user: str, act: Act) -> None:
        """The history comes first, so that an answer cannot precede its question.

        The page repeats an act until this returns or refuses it, and both steps drop repeats.
        """
        await self._inlet.accept(await self._record(Sender(user, user, act.language), act))

    async def _record(self, sender: Sender, act: Act) -> Inbound:
        match act:
            case Say():
                return await self._say(sender, act)
            case Click():
                return await self._click(sender, act)
            # These two change the history only once a card confirms them.
            case EditMessage():
                address = await self._address_of_own(sender.id, act.message)
                return Edit(act.id, act.message, address, sender, act.text)
            case RecallMessage():
                return Recall(act.message, await self._address_of_own(sender.id, act.message))

    async def _click(self, sender: Sender, act: Click) -> Press:
        if act.text:  # it stays readable, even if the press comes too late
            entry = Entry(
                id=act.id, thread=act.thread, at=time.time(), text=act.text, quote=act.quote
            )
            await self._history.add(sender.id, entry)
        return Press(act.id, Address(sender.id, act.thread), sender, act.button, act.text)

    async def _say(self, sender: Sender, act: Say) -> Message:
        if not (act.text.strip() or act.files):
            raise web.HTTPBadRequest(text="The message is empty.")
        user, now = sender.id, time.time()
        attachments = tuple([await self._attachment(user, file) for file in act.files])
        original = await self._history.find(user, act.reply_to)
        quotes = (_quoted(original, user),) if original and not original.removed else ()
        entry = Entry(
            id=act.id,
            thread=act.thread,
            at=now,
            text=act.text,
            files=act.files,
            quote=quotes[0].text[:_QUOTE_CHARACTERS] if quotes else "",
        )
        await self._history.add(user, entry)
        return Message(
            act.id,
            Address(user, act.thread),
            sender,
            act.text,
            sent_at=now,
            reply_to=act.reply_to,
            quoted=quotes,
            attachments=attachments,
            last_seen=act.last_seen,
        )

    async def _attachment(self, user: str, file: File) -> Attachment:
        size = await self._files.size(user, file.id)
        if size is None:
            raise web.HTTPBadRequest(text="An attached file was not uploaded. Attach it again.")
        return Attachment(f"{user}/{file.id}", file.name, file.media_type, size, file.voice)

    async def _address_of_own(self, user: str, message: str) -> Address:
        entry = await self._history.find(user, message)
        if entry is None or entry.from_bot:
            raise web.HTTPBadRequest(text="Only your own messages can be changed.")
        return Address(user, entry.thread)


def _quoted(entry: Entry, user: str) -> Quoted:
    text = card_text(entry.card) if entry.card else entry.text
    text = "\n".join([text, *(file.name for file in entry.files)]).strip()
    return Quoted("Orcalink", text, from_bot=True) if entry.from_bot else Quoted(user, text, user)
