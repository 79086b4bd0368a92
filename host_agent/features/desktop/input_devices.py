"""The keyboard and pointer as each platform offers them, and the choice of platform."""

import sys
from collections.abc import Mapping
from typing import Protocol

from host_agent.errors import ProblemError


class InputDevices(Protocol):
    """A keyboard and a pointer. Every call blocks, and comes from one thread."""

    def move(self, x: int, y: int) -> None:
        """Moves the pointer to a point of the whole desktop, in the monitors' units."""

    def button(self, button: str, down: bool) -> None: ...

    def wheel(self, dx: int, dy: int) -> None: ...

    def key(self, key: str, down: bool) -> None: ...

    def type(self, character: str) -> None:
        """Types this character, whatever the layout. It is never a control character."""

    def close(self) -> None: ...


def check_display(environment: Mapping[str, str]) -> str | None:
    """Raises if the screen is known to be out of reach. Returns the X display, if it is one."""
    if sys.platform == "darwin":
        from host_agent.features.desktop import macos

        macos.check_recording()
        return None
    if sys.platform == "win32":
        return None
    # Xwayland sets DISPLAY too, but would give a black picture and reach few windows.
    if environment.get("WAYLAND_DISPLAY") or environment.get("XDG_SESSION_TYPE") == "wayland":
        raise ProblemError("desktop_wayland")
    if not (display := environment.get("DISPLAY")):
        raise ProblemError("desktop_no_display")
    return display


def open_input_devices(display: str | None) -> InputDevices:
    if sys.platform == "darwin":
        from host_agent.features.desktop.macos import QuartzInput

        return QuartzInput()
    if sys.platform == "win32":
        from host_agent.features.desktop.windows import WindowsInput

        return WindowsInput()
    from host_agent.features.desktop.x11 import X11Input

    return X11Input(display)
