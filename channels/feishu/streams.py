"""Progress cards as CardKit entities, whose text is typed out and whose parts change in place."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from cards.card import Card
from channels.bounded import keep
from channels.feishu.api import Api, Json, dumps
from channels.feishu.errors import SequenceError, StreamClosedError
from channels.feishu.render import render
from channels.protocol import GoneError

# At Feishu's default pace, 14 characters a second, the text would trail far behind the agent.
TYPING = {"print_frequency_ms": {"default": 30}, "print_step": {"default": 3}}
REPEAT_SECONDS = 3600  # for which Feishu knows a send by its uuid
LAST_SEQUENCE = 2**31 - 1
LEAP = 3_600_000
MOST_STREAMS = 200  # kept in memory; a forgotten one costs a full update


class _Created(BaseModel):
    card_id: str


@dataclass
class _Stream:
    card_id: str
    born: int  # in milliseconds since the epoch
    sequence: int = 0
    opened: float = 0  # when streaming mode was last turned on
    shown: Json | None = None  # None while it is not known

    def advance(self) -> int:
        """The card's age in milliseconds, which keeps rising across a restart."""
        self.sequence = max(self.sequence + 1, int(time.time() * 1000) - self.born)
        if self.sequence > LAST_SEQUENCE:  # 24 days; an entity lasts for 14
            raise GoneError("The card is too old to be changed.")
        return self.sequence


def is_live(card: Card) -> bool:
    return card.kind == "progress" and card.tone == "working"


class Streams:
    """A stream goes by a handle, `CARD_ID@BORN`, which is all that a restart needs."""

    def __init__(self, api: Api, folder: Path, renewal_seconds: float) -> None:
        self._api = api
        self._folder = folder
        self._renewal_seconds = renewal_seconds
        self._streams: dict[str, _Stream] = {}

    async def create(self, card: Card, uuid: str) -> tuple[str, Json]:
        """Returns the handle, and the content of the message that shows the card.

        Feishu answers a repeated send with the first message, so a repeat needs the first entity.
        """
        if handle := await asyncio.to_thread(self._recall, uuid):
            await self.update(handle, card)
        else:
            shown = _streaming(render(card))
            created = await self._api.post(_Created, "cardkit/v1/cards", _as_data(shown))
            handle = f"{created.card_id}@{int(time.time() * 1000)}"
            await asyncio.to_thread((self._folder / uuid).write_text, handle)
            stream = self._stream(handle)
            stream.shown, stream.opened = shown, time.time()
        return handle, {"type": "card", "data": {"card_id": self._stream(handle).card_id}}

    async def update(self, handle: str, card: Card) -> None:
        stream = self._stream(handle)
        try:
            await self._show(stream, card)
        except StreamClosedError:
            stream.opened = 0
            await self._show(stream, card)
        except SequenceError:  # the clock was set back across a restart
            stream.sequence += LEAP
            await self._show(stream, card)

    async def _show(self, stream: _Stream, card: Card) -> None:
        before, stream.shown = stream.shown, None
        if not is_live(card):
            await self._set_streaming(stream, False)
            await self._change(stream, "PUT", "", card=_as_data(render(card)))
            return
        if time.time() - stream.opened > self._renewal_seconds:
            await self._set_streaming(stream, True)
        after = _streaming(render(card))
        if before and _outline(before) == _outline(after):
            await self._change_parts(stream, before, after)
        else:
            await self._change(stream, "PUT", "", card=_as_data(after))
        stream.shown = after

    async def _change_parts(self, stream: _Stream, before: Json, after: Json) -> None:
        """Unlike a full update, this leaves open a panel that the reader has opened."""
        actions = []
        for old, new in zip(before["body"]["elements"], after["body"]["elements"], strict=True):
            changed = {key: value for key, value in new.items() if old.get(key) != value}
            if changed and new["tag"] == "markdown" and new["element_id"] == "e0":
                await self._change(stream, "PUT", "/elements/e0/content", **changed)
            elif changed:
                params = {"element_id": new["element_id"], "partial_element": changed}
                actions.append({"action": "partial_update_element", "params": params})
        if actions:
            await self._change(stream, "POST", "/batch_update", actions=dumps(actions))

    async def _set_streaming(self, stream: _Stream, on: bool) -> None:
        settings = dumps({"config": {"streaming_mode": on}})
        await self._change(stream, "PATCH", "/settings", settings=settings)
        stream.opened = time.time() if on else 0

    async def _change(self, stream: _Stream, method: str, part: str, **body: object) -> None:
        path = f"cardkit/v1/cards/{stream.card_id}{part}"
        await self._api.call(method, path, body | {"sequence": stream.advance()})

    def _stream(self, handle: str) -> _Stream:
        card_id, _, born = handle.partition("@")
        stream = self._streams.get(handle) or _Stream(card_id, int(born))
        return keep(self._streams, handle, stream, MOST_STREAMS)

    def _recall(self, uuid: str) -> str:
        """The handle made for an earlier try at this send, if any. Forgets those past repeating."""
        self._folder.mkdir(exist_ok=True)
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):  # another chat's send is pruning too
                if time.time() - path.stat().st_mtime > REPEAT_SECONDS:
                    path.unlink()
        path = self._folder / uuid
        return path.read_text() if path.exists() else ""


def _streaming(card: Json) -> Json:
    return card | {"config": card["config"] | {"streaming_mode": True, "streaming_config": TYPING}}


def _as_data(card: Json) -> Json:
    return {"type": "card_json", "data": dumps(card)}


def _outline(card: Json) -> object:
    return card.get("header"), [element["tag"] for element in card["body"]["elements"]]
