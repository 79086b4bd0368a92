"""A channel with no platform behind it, for testing the gateway against any capabilities."""

import asyncio
import itertools
from dataclasses import dataclass

from cards.card import Card
from cards.text import card_text
from channels.protocol import Address, Capabilities, Message, Press, Sender, Upload
from tests.support.waiting import until

ADA = Sender("1", "Ada")
BOB = Sender("2", "Bob")


@dataclass
class Sent:
    to: Address
    card: Card = None
    upload: Upload = None

    @property
    def text(self):
        return card_text(self.card) if self.card else self.upload.data.decode()

    @property
    def buttons(self):
        return {b.label: b.id for row in (self.card.buttons if self.card else ()) for b in row}


class MemoryChannel:
    def __init__(self, longest=4000, **capabilities):
        self.capabilities = Capabilities(**{"progress_seconds": 0} | capabilities)
        self.longest = longest
        self.inlet = None
        self.shown = {}
        self.calls = []
        self.receipts = []
        self.files = {}  # by `Attachment.ref`: bytes, or an error to raise
        self.history = []
        self.objection = lambda sent: None  # may raise a ChannelError
        self._ids = itertools.count(1)

    async def say(self, text, sender=ADA, *, group="", thread="", **more):
        await until("the channel to run", lambda: self.inlet)
        address = Address(group or sender.id, thread)
        message = Message(f"m{next(self._ids)}", address, sender, text, not group, **more)
        await self.inlet.accept(message)
        return message

    async def press(self, sent, button, sender=ADA, text=""):
        """`button` is a label, or else a raw id."""
        button = sent.buttons.get(button, button)
        await self.inlet.accept(Press(f"p{next(self._ids)}", sent.to, sender, button, text))

    def showing(self, text):
        return [sent for sent in self.shown.values() if text in sent.text]

    async def sees(self, text):
        return (await until(f"{text!r} in chat", lambda: self.showing(text)))[-1]

    async def button(self, label):
        def look():
            return [sent for sent in self.shown.values() if label in sent.buttons]

        return (await until(f"a button named {label}", look))[-1]

    async def run(self, inlet):
        self.inlet = inlet
        inlet.report(None)
        try:
            await asyncio.Event().wait()
        finally:
            self.inlet = None

    def fits(self, card):
        return len(card_text(card)) <= self.longest

    async def send(self, to, card, key):
        return self._show("send", f"s{next(self._ids)}", Sent(to, card))

    async def edit(self, to, message, card):
        assert self.capabilities.edits
        self._show("edit", message, Sent(to, card))

    async def delete(self, to, message):
        assert self.capabilities.deletes
        del self.shown[message]

    async def send_file(self, to, upload, key):
        return self._show("send", f"s{next(self._ids)}", Sent(to, upload=upload))

    async def acknowledge(self, to, message):
        self.receipts.append(message)

    async def download(self, attachment):
        content = self.files[attachment.ref]
        if isinstance(content, Exception):
            raise content
        yield await content if isinstance(content, asyncio.Future) else content

    async def earlier(self, message):
        return self.history

    def _show(self, call, message, sent):
        assert not sent.card or self.fits(sent.card)
        assert self.capabilities.buttons or not sent.buttons
        self.objection(sent)
        self.calls.append((call, sent))
        self.shown[message] = sent
        return message
