"""The workstation's screen: orders from a chat, a viewer's live traffic, and what is journalled.

A *viewing* is one person's permission to watch. `OpenViewing` makes it, its first `Connect` or
`NextFrame` begins it, and it ends once. It lives in the host's memory, so a restart ends it.
The link, its secret and the TURN credentials are the gateway's: a viewing's id is all that the
host asks of live traffic, so the gateway relays only for the browser that spent the link.

Refusals, each worded in `problem.desktop.toml`, have codes that begin with `desktop_`.
"""

from typing import Annotated, Literal

from pydantic import Field

from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Invoke, Order, Receipt
from host_agent.api.values import File, Wire

UNUSED_SECONDS = 600  # a viewing that has not begun by then is forgotten, with no event
PULSE_SECONDS = 1  # between a viewer's pings
SILENT_SECONDS = 5  # with nothing from the viewer, what it holds down is released
GONE_SECONDS = 120  # with nothing from the viewer, the viewing ends as `silent`
LONGEST_TEXT = 2000  # characters in one `Type`; more than this waiting to be typed is refused

# `left`: the viewer said so. `silent`: it was not heard from. `unused`: it never began.
# `failed`: the screen could no longer be read.
Ending = Literal[
    "stopped", "idle", "time_limit", "left", "silent", "unused", "failed", "host_stopped"
]


# From the viewer: one JSON object to each text message of the data channel, or in `SendInput`.
# The host drops what it cannot parse. Where control is not allowed it answers pointer, wheel, key
# and text with `Refused`. All but a ping or `release` counts against the idle limit.

Fraction = Annotated[float, Field(ge=0, le=1)]  # of the chosen monitor, from its top left
Notches = Annotated[int, Field(ge=-50, le=50)]
# As `KeyboardEvent.key` has them. Meta is Command on a Mac and the Windows key elsewhere.
NamedKey = Literal[
    "Escape", "Tab", "Enter", "Backspace", "Delete", "Home", "End", "PageUp", "PageDown",
    "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Shift", "Control", "Alt", "Meta",
    "F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8", "F9", "F10", "F11", "F12",
]  # fmt: skip


class Input(Wire):
    """A viewer sends again what it is not sure has arrived. The host does each number once."""

    number: int = 0  # higher than any before it in the viewing; 0 if it is never sent again


class Move(Input):
    type: Literal["move"] = "move"
    x: Fraction
    y: Fraction


class Button(Input):
    """A mouse button going down or up at a point. A click is two of these."""

    type: Literal["button"] = "button"
    x: Fraction
    y: Fraction
    button: Literal["left", "middle", "right"] = "left"
    down: bool


class Wheel(Input):
    """Scrolling at a point. Positive scrolls right and down, as in a browser."""

    type: Literal["wheel"] = "wheel"
    x: Fraction
    y: Fraction
    dx: Notches = 0
    dy: Notches = 0


class Key(Input):
    """A named key, or the key of one printable ASCII character, for shortcuts such as Ctrl+C."""

    type: Literal["key"] = "key"
    key: NamedKey | Annotated[str, Field(pattern=r"^[ -~]$")]
    down: bool


class Type(Input):
    """Types exactly this, in any script and whatever the keyboard's layout. Also for pasting."""

    type: Literal["text"] = "text"
    text: str = Field(max_length=LONGEST_TEXT)


class ChooseMonitor(Wire):
    type: Literal["monitor"] = "monitor"
    monitor: int = Field(ge=0)  # an index into `Status.monitors`


class Signal(Wire):
    """A message that is only its type.

    `release` lets go of every key and button. `ping` goes every `PULSE_SECONDS`, and is
    answered with `Pong`. `active` says that someone is there, as when they zoom in a view-only
    picture. `leave` ends the viewing, once the input before it has been carried out.
    """

    type: Literal["release", "ping", "active", "leave"]


FromViewer = Annotated[
    Move | Button | Wheel | Key | Type | ChooseMonitor | Signal, Field(discriminator="type")
]


# To the viewer: likewise on the data channel, or in the replies of the fallback.


class Monitor(Wire):
    width: int
    height: int


class Status(Wire):
    """The monitors and the viewer's rights. Sent at the start, on a change, and with a `Frame`."""

    type: Literal["status"] = "status"
    monitors: tuple[Monitor, ...]
    monitor: int
    control: bool


class Pong(Wire):
    type: Literal["pong"] = "pong"


class Refused(Wire):
    """Input was not carried out. `busy`: too much is still waiting to be typed."""

    type: Literal["refused"] = "refused"
    why: Literal["view_only", "busy"]
    number: int = Field(default=0, exclude_if=lambda number: not number)  # if the input had one


class Ended(Wire):
    """The last message. The viewer does not reconnect after it."""

    type: Literal["ended"] = "ended"
    why: Ending


ToViewer = Annotated[Status | Pong | Refused | Ended, Field(discriminator="type")]


# Orders. The host's file decides who may send them: the owner, and `desktop_people`.


class Opened(Receipt):
    viewing: str = ""
    control: bool = False
    total_seconds: float = 0  # that it may last, once begun


class OpenViewing(Order[Opened]):
    """Grants a viewing, before its link is given out. A refusal names what stands in the way."""

    name = "desktop.open"
    guests = "checked"
    deed = "viewed"

    # Video and input stop this long after the gateway's last live invoke for it. 0 is never.
    lease_seconds: float = 0


class Stopped(Receipt):
    count: int = 0  # of viewings, begun or not


class StopViewing(Order[Stopped]):
    """The owner ends anyone's viewings, and another person their own."""

    name = "desktop.stop"
    only_ends = True
    keeps = True
    guests = "checked"
    deed = "stopped"

    viewing: str = ""  # if empty, all that the actor may end


class Still(Receipt):
    file: File | None = None  # a PNG


class TakeScreenshot(Order[Still]):
    name = "desktop.screenshot"
    guests = "checked"
    deed = "viewed"

    monitor: int | None = None  # from 0; None is all of them in one picture


class SayDone(Order[Receipt]):
    """Answers `HandsAsked`. Refused as `desktop_not_waiting` once that is settled."""

    name = "desktop.done"
    guests = "checked"

    request: str
    done: bool = True  # false if the person will not or cannot do it
    unreachable: bool = False  # the gateway's own answer: it has nobody to ask


# Live invokes: relayed for the viewer as they come, and never stored or sent again. For a viewing
# that is over, a reply has only `ended`; one that the host does not know counts as `host_stopped`.


class Live(Wire):
    ended: Ending | None = None


class RenewLease(Invoke[Live]):
    """Says that a viewing is still allowed, since its video bypasses the gateway."""

    name = "desktop.renew"

    viewing: str


class IceServer(Wire):
    urls: tuple[str, ...]
    username: str | None = None
    credential: str | None = None


class Answer(Live):
    sdp: str = ""  # with all its candidates; empty if the offer was of no use, so fall back


class Connect(Invoke[Answer]):
    """The browser's offer: one `recvonly` video transceiver, and one ordered data channel.

    There is no trickling: the offer holds the candidates gathered so far. To reconnect, send the
    offer of a new `RTCPeerConnection`, with fresh TURN credentials; it replaces the old one.
    The picture's size changes with the link, and keeps the monitor's proportions.
    """

    name = "desktop.connect"

    viewing: str
    sdp: str = Field(max_length=100_000)
    ice_servers: tuple[IceServer, ...] = ()  # the host uses the first STUN and first TURN URL


class Frame(Live):
    status: Status | None = None
    number: int = 0
    jpeg: str = ""  # in standard base64; empty if nothing changed


class NextFrame(Invoke[Frame]):
    """The fallback's picture, sent with `bulk=True`, one at a time. It closes any WebRTC peer.

    Returns when the screen differs from frame `after`, or in about a second. It counts as a ping.
    """

    name = "desktop.frame"

    viewing: str
    after: int = 0  # the number of the frame on show; 0 for none
    width: int = Field(default=1920, ge=320, le=3840)  # at most; ask for less on a slow link


class Replies(Live):
    messages: tuple[ToViewer, ...] = ()


class SendInput(Invoke[Replies]):
    """The fallback's data channel. Send one at a time, to keep the order."""

    name = "desktop.input"

    viewing: str
    messages: tuple[FromViewer, ...] = Field(max_length=500)


# Events. They are read as plain `FeatureEvent`s: pick by `kind`, and validate the dump.


class WatchingBegan(FeatureEvent):
    """A viewing began. It is in the session of its `OpenViewing`, which the host may not hold."""

    kind: Literal["watching_began"] = "watching_began"
    viewing: str
    person: str
    control: bool


class WatchingEnded(FeatureEvent):
    """A viewing ended. One follows each `WatchingBegan`: after a crash, at the next start."""

    kind: Literal["watching_ended"] = "watching_ended"
    viewing: str
    person: str
    why: Ending
    by: str = ""  # who stopped it
    seconds: float = 0


class HandsAsked(FeatureEvent):
    """An agent asks a person to act on the screen. It is in the agent's session and turn."""

    kind: Literal["hands_asked"] = "hands_asked"
    request: str
    task: str  # the agent's words
    seconds: float  # until it lapses
    by_owner: bool = False  # the turn's person may not use the desktop, so the owner is to act


HandsSettlement = Literal["done", "declined", "timed_out", "unreachable", "void"]


class HandsSettled(FeatureEvent):
    """The outcome of `HandsAsked`. It has no turn, since it may follow the turn's end."""

    kind: Literal["hands_settled"] = "hands_settled"
    request: str
    settlement: HandsSettlement
    by: str = ""
