"""Carries out a viewer's input in order, and knows what it holds down."""

import asyncio
import unicodedata
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import partial

from host_agent.api.desktop import LONGEST_TEXT, Button, Key, Move, Type, Wheel
from host_agent.features.desktop.display_thread import DisplayThread
from host_agent.features.desktop.input_devices import InputDevices, open_input_devices
from host_agent.features.desktop.screen import Screen

Input = Move | Button | Wheel | Key | Type
Step = Callable[[], None]

MOST_STEPS = LONGEST_TEXT + 500  # the longest text, and some other input around it
TYPED_AS_KEYS = {"\n": "Enter", "\t": "Tab"}


class InputQueue:
    """Input that waits its turn. Text goes a character a step, so a stop cuts a paste short."""

    def __init__(self, thread: DisplayThread, devices: InputDevices, screen: Screen) -> None:
        self._thread = thread
        self._devices = devices
        self._screen = screen
        self._steps: deque[Step] = deque()
        self._waiting = asyncio.Event()
        self._paused = self._refusing = False
        self.busy = False  # with input that it has accepted
        # Only the display thread touches these.
        self._keys: list[str] = []
        self._buttons: set[str] = set()

    def accept(self, message: Input) -> bool:
        steps = list(self._steps_of(message))
        # After a refusal all is refused until the queue empties, or Enter would run half a line.
        self._refusing = self.busy and (
            self._refusing or len(self._steps) + len(steps) > MOST_STEPS
        )
        if self._refusing:
            self.release()  # what is refused may be a key coming up
            return False
        self._steps.extend(steps)
        self.busy = True
        self._waiting.set()
        return True

    def release(self) -> None:
        if not self._steps or self._steps[-1] != self._release_all:
            self._steps.append(self._release_all)
            self._waiting.set()

    def pause(self, paused: bool) -> None:
        """While paused it holds nothing down, and keeps what it has yet to do."""
        if paused != self._paused:
            self._paused = paused
            self._waiting.set()

    async def run(self) -> None:
        """Carries out the steps, and lets go of everything when it is cancelled or fails."""
        try:
            while await self._waiting.wait():
                self._waiting.clear()
                while self._steps and not self._paused:
                    await self._thread.run(self._steps.popleft())
                    self._screen.activity.set()
                self.busy = bool(self._steps)
                if self._paused:
                    await self._thread.run(self._release_all)
        finally:
            await self._thread.run(self._release_all)

    def _release_all(self) -> None:
        for key in self._keys[::-1]:
            self._key(key, False)
        for button in list(self._buttons):
            self._button(button, False)

    def _steps_of(self, message: Input) -> Iterator[Step]:
        if isinstance(message, Move | Button | Wheel):
            yield partial(self._devices.move, *self._screen.area.point(message.x, message.y))
        match message:
            case Button():
                yield partial(self._button, message.button, message.down)
            case Wheel():
                yield partial(self._devices.wheel, message.dx, message.dy)
            case Key():
                yield partial(self._key, message.key, message.down)
            case Type():
                for character in message.text.replace("\r\n", "\n").replace("\r", "\n"):
                    yield partial(self._type, character)

    def _button(self, button: str, down: bool) -> None:
        if down != (button in self._buttons):
            self._buttons ^= {button}
            self._devices.button(button, down)

    def _key(self, key: str, down: bool) -> None:
        if key in self._keys:  # going down again is the viewer's key repeating
            self._keys.remove(key)
            self._devices.key(key, False)
        if down:
            self._keys.append(key)
            self._devices.key(key, True)

    def _type(self, character: str) -> None:
        modifiers = [key for key in self._keys if key in ("Shift", "Control", "Alt", "Meta")]
        for modifier in modifiers:
            self._key(modifier, False)
        if key := TYPED_AS_KEYS.get(character):
            self._key(key, True)
            self._key(key, False)
        elif unicodedata.category(character) != "Cc":
            self._devices.type(character)
        for modifier in modifiers:
            self._key(modifier, True)


@asynccontextmanager
async def open_input_queue(screen: Screen) -> AsyncIterator[InputQueue]:
    thread = DisplayThread()
    async with thread.holding(partial(open_input_devices, screen.display)) as devices:
        yield InputQueue(thread, devices, screen)
