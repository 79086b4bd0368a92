"""Keyboard, pointer and permissions on macOS, through Quartz events. Never yet run on a Mac."""

import ctypes
import time
from ctypes import c_bool, c_double, c_int32, c_int64, c_uint16, c_uint32, c_uint64, c_void_p

from host_agent.errors import ProblemError

FRAMEWORK = "/System/Library/Frameworks/ApplicationServices.framework/ApplicationServices"
# A button's number, and its kinds of event: down, up and dragged.
BUTTONS = {"left": (0, 1, 2, 6), "right": (1, 3, 4, 7), "middle": (2, 25, 26, 27)}
MOVED = 5
CLICK_COUNT = 1  # the field of a mouse event
BY_LINE = 1
DOUBLE_CLICK_SECONDS = 0.5
DOUBLE_CLICK_POINTS = 8
FLAGS = {"Shift": 1 << 17, "Control": 1 << 18, "Alt": 1 << 19, "Meta": 1 << 20}
# Keycodes are places on a US keyboard, in this order. NUL stands for a key that has no character.
PLAIN = "asdfhgzxcv\0bqweryt123465=97-80]ou[ip\0lj'k;\\,/nm.\0 `"
SHIFTED = 'ASDFHGZXCV\0BQWERYT!@#$^%+(&_*)}OU{IP\0LJ"K:|<?NM>\0\0~'
KEYCODES = {
    "Enter": 36, "Tab": 48, "Backspace": 51, "Escape": 53, "Meta": 55, "Shift": 56, "Alt": 58,
    "Control": 59, "Home": 115, "PageUp": 116, "Delete": 117, "End": 119, "PageDown": 121,
    "ArrowLeft": 123, "ArrowRight": 124, "ArrowDown": 125, "ArrowUp": 126, "F1": 122, "F2": 120,
    "F3": 99, "F4": 118, "F5": 96, "F6": 97, "F7": 98, "F8": 100, "F9": 101, "F10": 109,
    "F11": 103, "F12": 111,
} | {key: code for row in (PLAIN, SHIFTED) for code, key in enumerate(row)}  # fmt: skip


class Point(ctypes.Structure):
    _fields_ = (("x", c_double), ("y", c_double))


def _quartz() -> ctypes.CDLL:
    quartz = ctypes.CDLL(FRAMEWORK)
    for name, result, *arguments in (
        ("AXIsProcessTrusted", c_bool),
        ("CGPreflightScreenCaptureAccess", c_bool),
        ("CGRequestScreenCaptureAccess", c_bool),
        ("CGEventCreateMouseEvent", c_void_p, c_void_p, c_uint32, Point, c_uint32),
        ("CGEventCreateKeyboardEvent", c_void_p, c_void_p, c_uint16, c_bool),
        ("CGEventCreateScrollWheelEvent2", c_void_p, c_void_p, c_uint32, c_uint32, *[c_int32] * 3),
        ("CGEventKeyboardSetUnicodeString", None, c_void_p, c_uint64, ctypes.c_char_p),
        ("CGEventSetIntegerValueField", None, c_void_p, c_uint32, c_int64),
        ("CGEventSetFlags", None, c_void_p, c_uint64),
        ("CGEventPost", None, c_uint32, c_void_p),
        ("CFRelease", None, c_void_p),
    ):
        function = getattr(quartz, str(name))
        function.restype, function.argtypes = result, arguments
    return quartz


def check_recording() -> None:
    """Raises without the permission to record, when capture would show only the wallpaper."""
    quartz = _quartz()
    if not quartz.CGPreflightScreenCaptureAccess():
        quartz.CGRequestScreenCaptureAccess()  # which puts the program in System Settings' list
        raise ProblemError("desktop_needs_recording")


class QuartzInput:
    def __init__(self) -> None:
        self._quartz = _quartz()
        if not self._quartz.AXIsProcessTrusted():
            raise ProblemError("desktop_needs_accessibility")
        self._at = Point()
        self._flags = 0
        self._dragging: str | None = None
        self._last_click = ("", 0.0, Point())
        self._clicks = 0

    def move(self, x: int, y: int) -> None:
        self._at = Point(x, y)
        number, *_, kind = BUTTONS[self._dragging] if self._dragging else (0, MOVED)
        self._post(self._quartz.CGEventCreateMouseEvent(None, kind, self._at, number))

    def button(self, button: str, down: bool) -> None:
        number, pressed, released, _ = BUTTONS[button]
        self._dragging = button if down else None
        if down:
            self._count_click(button)
        kind = pressed if down else released
        event = self._quartz.CGEventCreateMouseEvent(None, kind, self._at, number)
        self._quartz.CGEventSetIntegerValueField(event, CLICK_COUNT, self._clicks)
        self._post(event)

    def wheel(self, dx: int, dy: int) -> None:
        self._post(self._quartz.CGEventCreateScrollWheelEvent2(None, BY_LINE, 2, -dy, -dx, 0))

    def key(self, key: str, down: bool) -> None:
        flag = FLAGS.get(key, 0)
        self._flags = self._flags | flag if down else self._flags & ~flag
        event = self._quartz.CGEventCreateKeyboardEvent(None, KEYCODES[key], down)
        self._post(event, FLAGS["Shift"] if len(key) == 1 and key in SHIFTED else 0)

    def type(self, character: str) -> None:
        units = character.encode("utf-16-le")
        for down in (True, False):
            event = self._quartz.CGEventCreateKeyboardEvent(None, 0, down)
            self._quartz.CGEventKeyboardSetUnicodeString(event, len(units) // 2, units)
            self._post(event)

    def close(self) -> None:
        """Nothing is held open."""

    def _count_click(self, button: str) -> None:
        """Quartz leaves it to the sender to tell a double click from two."""
        last, when, where = self._last_click
        near = abs(where.x - self._at.x) + abs(where.y - self._at.y) <= DOUBLE_CLICK_POINTS
        again = last == button and near and time.monotonic() - when < DOUBLE_CLICK_SECONDS
        self._clicks = self._clicks + 1 if again else 1
        self._last_click = (button, time.monotonic(), self._at)

    def _post(self, event: int, flags: int = 0) -> None:
        self._quartz.CGEventSetFlags(event, self._flags | flags)
        self._quartz.CGEventPost(0, event)
        self._quartz.CFRelease(event)
