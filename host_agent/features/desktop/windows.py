"""Keyboard and pointer on Windows, through SendInput. Never yet run on Windows."""

import ctypes
import sys
from ctypes import c_int32, c_size_t, c_uint16, c_uint32

assert sys.platform == "win32"

MOUSE, KEYBOARD = 0, 1
BUTTONS = {"left": (0x02, 0x04), "right": (0x08, 0x10), "middle": (0x20, 0x40)}  # down, up
WHEEL, SIDEWAYS_WHEEL, NOTCH = 0x0800, 0x1000, 120
EXTENDED, UP, UNICODE = 1, 2, 4
EXTENDED_KEYS = {
    "PageUp": 0x21, "PageDown": 0x22, "End": 0x23, "Home": 0x24, "ArrowLeft": 0x25,
    "ArrowUp": 0x26, "ArrowRight": 0x27, "ArrowDown": 0x28, "Delete": 0x2E, "Meta": 0x5B,
}  # fmt: skip
KEYS = {
    "Backspace": 0x08, "Tab": 0x09, "Enter": 0x0D, "Shift": 0x10, "Control": 0x11, "Alt": 0x12,
    "Escape": 0x1B, **EXTENDED_KEYS, **{f"F{n}": 0x6F + n for n in range(1, 13)},
}  # fmt: skip


class Mouse(ctypes.Structure):
    _fields_ = (
        ("dx", c_int32),
        ("dy", c_int32),
        ("data", c_int32),
        ("flags", c_uint32),
        ("time", c_uint32),
        ("extra", c_size_t),
    )


class Keyboard(ctypes.Structure):
    _fields_ = (
        ("key", c_uint16),
        ("scan", c_uint16),
        ("flags", c_uint32),
        ("time", c_uint32),
        ("extra", c_size_t),
    )


class Either(ctypes.Union):
    _fields_ = (("mouse", Mouse), ("keyboard", Keyboard))


class Input(ctypes.Structure):
    _fields_ = (("kind", c_uint32), ("event", Either))


class WindowsInput:
    """Input on Windows. Capture has made the process DPI-aware, so both count real pixels."""

    def __init__(self) -> None:
        self._user32 = ctypes.WinDLL("user32")
        self._user32.VkKeyScanW.argtypes = (ctypes.c_wchar,)
        self._user32.VkKeyScanW.restype = ctypes.c_short

    def move(self, x: int, y: int) -> None:
        self._user32.SetCursorPos(x, y)

    def button(self, button: str, down: bool) -> None:
        self._send(MOUSE, mouse=Mouse(flags=BUTTONS[button][0 if down else 1]))

    def wheel(self, dx: int, dy: int) -> None:
        for flags, notches in ((WHEEL, -dy), (SIDEWAYS_WHEEL, dx)):
            if notches:
                self._send(MOUSE, mouse=Mouse(data=notches * NOTCH, flags=flags))

    def key(self, key: str, down: bool) -> None:
        found = KEYS.get(key) or self._user32.VkKeyScanW(key)
        if found == -1:  # not on this layout, but a letter's or a digit's code is its capital
            found = ord(key.upper()) if key.isalnum() else 0
        chord = [KEYS["Shift"], found & 0xFF] if found & 0x100 else [found & 0xFF]
        flags = (0 if down else UP) | (EXTENDED if key in EXTENDED_KEYS else 0)
        for code in chord if down else reversed(chord):
            scan = self._user32.MapVirtualKeyW(code, 0)
            self._send(KEYBOARD, keyboard=Keyboard(key=code, scan=scan, flags=flags))

    def type(self, character: str) -> None:
        for flags in (UNICODE, UNICODE | UP):
            for unit in memoryview(character.encode("utf-16-le")).cast("H"):
                self._send(KEYBOARD, keyboard=Keyboard(scan=unit, flags=flags))

    def close(self) -> None:
        """Nothing is held open."""

    def _send(self, kind: int, **event: ctypes.Structure) -> None:
        sent = Input(kind, Either(**event))
        self._user32.SendInput(1, ctypes.byref(sent), ctypes.sizeof(sent))
