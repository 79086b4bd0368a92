"""Sends cards: the text first, then the template card that holds the buttons."""

import json
from collections import deque

from cards.card import Card
from channels.tencent.recent import remember
from channels.wecom import render
from channels.wecom.chats import Chats, fingerprints
from channels.wecom.connection import RefusedError
from channels.wecom.messages import fingerprint

TASK_EXISTS = 42014


class Sending:
    def __init__(self, chats: Chats) -> None:
        self._chats = chats
        self._answered: deque[str] = deque(maxlen=1000)  # requests
        self._awaiting_buttons: deque[str] = deque(maxlen=100)  # tasks whose text is already out

    async def send(self, chat: str, card: Card, key: str) -> None:
        task, text = fingerprint(repr((chat, key, card))), render.text(card)
        template = render.template(card, task)
        notes = remember(task, json.dumps(template)) if template else {}
        for said in fingerprints(card):
            notes |= remember(said, key)
        await self._chats.inlet.accept(notes=notes)
        if text and task not in self._awaiting_buttons:
            # Approvals and results are pushed: they may belong to an earlier message.
            if not (card.kind == "notice" and await self._reply(chat, task, text)):
                await self._chats.push_text(chat, text)
            if template:
                self._awaiting_buttons.append(task)
        if template:
            await self._push_template(chat, template)

    async def _reply(self, chat: str, name: str, text: str) -> bool:
        latest = await self._chats.latest(chat)
        if not latest or latest.request in self._answered:
            return False
        self._answered.append(latest.request)
        return await self._chats.stream(latest.request, name, text, finish=True)

    async def _push_template(self, chat: str, template: render.Template) -> None:
        try:
            await self._chats.push(chat, {"msgtype": "template_card", "template_card": template})
        except RefusedError as refusal:
            if refusal.code != TASK_EXISTS:  # then an earlier try did arrive
                raise
