"""What each platform's keyboard and pointer have to offer, and which platform this is."""

import sys
from collections.abc import Mapping
from typing import Protocol

from host_agent.errors import ProblemError


class Controls(Protocol):
    """Every call blocks, and comes from one thread. Keys and buttons are named as on the wire."""

    def move(self, x: int, y: int) -> None:
        """To a point of the whole desktop, in the units of the monitors' areas."""

    def button(self, button: str, down: bool) -> None: ...

    def wheel(self, dx: int, dy: int) -> None: ...

    def key(self, key: str, down: bool) -> None: ...

    def type(self, character: str) -> None:
        """Exactly this one, whatever the layout. It is never a control character."""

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


def open_controls(display: str | None) -> Controls:
    if sys.platform == "darwin":
        from host_agent.features.desktop.macos import QuartzControls

        return QuartzControls()
    if sys.platform == "win32":
        from host_agent.features.desktop.windows import WindowsControls

        return WindowsControls()
    from host_agent.features.desktop.x11 import X11Controls

    return X11Controls(display)
