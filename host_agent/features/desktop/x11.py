"""Keyboard and pointer on X11, through the XTEST extension."""

import time
from collections.abc import Sequence

from Xlib import XK, X  # type: ignore[import-untyped]
from Xlib.display import Display  # type: ignore[import-untyped]

from host_agent.errors import ProblemError

BUTTONS = {"left": 1, "middle": 2, "right": 3}
KEYSYM_NAMES = {
    "Enter": "Return",
    "Backspace": "BackSpace",
    "PageUp": "Prior",
    "PageDown": "Next",
    "Shift": "Shift_L",
    "Control": "Control_L",
    "Alt": "Alt_L",
    "Meta": "Super_L",
}
UNICODE = 0x01000000  # plus a code point is that character's keysym
OTHER_LAYOUT = 0x6000  # in a state mask: a layout other than the first is active
# A program looks a key up when it gets round to the event, so a binding has to outlast that.
BINDING_SECONDS = 0.03
REBINDING_SECONDS = 1.0

Keymap = dict[int, Sequence[int]]  # keysyms by keycode: plain, then shifted


def keysym(key: str) -> int:
    if len(key) > 1:
        return int(XK.string_to_keysym(KEYSYM_NAMES.get(key, key.removeprefix("Arrow"))))
    return ord(key) if ord(key) < 0x100 else UNICODE + ord(key)


class X11Input:
    """Input on X11. A character that the layout lacks is bound to a spare key, and pressed."""

    def __init__(self, display: str | None) -> None:
        self._display = Display(display)
        if not self._display.has_extension("XTEST"):
            self._display.close()
            raise ProblemError("desktop_no_xtest")
        self._borrowed: dict[int, float] = {}  # keycodes, and when each was last used
        self._down: dict[str, list[int]] = {}

    def move(self, x: int, y: int) -> None:
        self._display.xtest_fake_input(X.MotionNotify, x=x, y=y)
        self._display.sync()

    def button(self, button: str, down: bool) -> None:
        self._send(X.ButtonPress if down else X.ButtonRelease, BUTTONS[button])

    def wheel(self, dx: int, dy: int) -> None:
        for button in [4] * -dy + [5] * dy + [6] * -dx + [7] * dx:
            self._send(X.ButtonPress, button)
            self._send(X.ButtonRelease, button)

    def key(self, key: str, down: bool) -> None:
        if down:
            self._down[key] = self._chord(keysym(key), on_layout=True)
            self._send(X.KeyPress, *self._down[key])
        else:
            self._send(X.KeyRelease, *reversed(self._down.pop(key, [])))

    def type(self, character: str) -> None:
        state = self._display.screen().root.query_pointer().mask
        chord = self._chord(keysym(character), on_layout=not state & OTHER_LAYOUT)
        unlock = [self._display.keysym_to_keycode(XK.XK_Caps_Lock)] if state & X.LockMask else []
        for codes in (unlock, chord, unlock):
            self._send(X.KeyPress, *codes)
            self._send(X.KeyRelease, *reversed(codes))

    def close(self) -> None:
        for code in list(self._borrowed):
            self._bind(code, X.NoSymbol)
        self._display.close()

    def _send(self, kind: int, *codes: int) -> None:
        for code in codes:
            self._display.xtest_fake_input(kind, code)
        self._display.sync()

    def _chord(self, symbol: int, *, on_layout: bool) -> list[int]:
        keymap = self._keymap()
        for level, shift in enumerate(([], [self._display.keysym_to_keycode(XK.XK_Shift_L)])):
            for code, symbols in keymap.items():
                if symbols[level] == symbol and (on_layout or code in self._borrowed):
                    if code in self._borrowed:
                        self._borrowed[code] = time.monotonic()
                    return [*shift, code]
        return [self._borrow(keymap, symbol)]

    def _keymap(self) -> Keymap:
        while self._display.pending_events():  # every binding is announced, also to us
            self._display.next_event()
        info = self._display.display.info
        first, count = info.min_keycode, info.max_keycode - info.min_keycode + 1
        return dict(enumerate(self._display.get_keyboard_mapping(first, count), first))

    def _borrow(self, keymap: Keymap, symbol: int) -> int:
        spare = [
            code
            for code, symbols in keymap.items()
            # The last kind was bound by another viewing, or left behind by a crash.
            if not any(symbols)
            or code in self._borrowed
            or UNICODE < symbols[0] == symbols[1] < 2 * UNICODE
        ]
        usable = (code for code in spare if code > 8)  # toolkits take keycode 8 for "no key"
        code = min(usable, key=lambda code: self._borrowed.get(code, 0))
        self._bind(code, symbol)
        time.sleep(BINDING_SECONDS)
        self._borrowed[code] = time.monotonic()
        return code

    def _bind(self, code: int, symbol: int) -> None:
        time.sleep(max(0, self._borrowed.get(code, 0) + REBINDING_SECONDS - time.monotonic()))
        self._display.change_keyboard_mapping(code, [(symbol, symbol)])
        self._display.sync()
