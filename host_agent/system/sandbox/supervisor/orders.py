"""What the host and a supervisor say to each other: lines of JSON, over sockets in its folder."""

from typing import Literal, TypedDict

View = Literal["agent", "commands"]

# In the sandbox's folder, which nothing inside can see.
CONTROL = "control"  # a socket that takes an `Order`, and gives a `Status`
QUESTIONS = "questions"  # the host's socket. It takes `HOST:PORT`, and gives a refusal or ""
WANTS_UPDATE = "update"  # sent there in place of a target, when a program waits for one
START_AGENT = "start-agent"
APPROVED = "approved"  # a folder, with a file for each `Approved` command that has not yet run
SHARED = "shared"  # a folder that the agent does see
START_COMMAND = f"{SHARED}/start-command"

PROXY_PORT = 31280  # inside, below the ports that the system hands out
KEEP = "ORCALINK_KEEP"  # names the variables, perhaps secret, that a server was given on purpose


class ViewSettings(TypedDict):
    mounts: list[str]  # bubblewrap's options
    stamp: str  # differs when they have to be mounted again
    environment: dict[str, str]  # added to each program's
    secrets: list[str]  # variables that are taken out of it
    inherited_secrets: list[str]  # likewise, but only with the value that the host has


class NetworkSettings(TypedDict):
    allowed: list[str]  # patterns for `HOST:PORT` that need no question
    proxies: dict[str, str]  # the user's own, by scheme, and the exceptions under "no"


class Update(TypedDict):
    views: dict[View, ViewSettings]
    network: NetworkSettings
    opened: list[str]  # more that is allowed, for good: a host that has restarted does not know it


# After "outdate", no program starts until an `Update` has come.
Order = Update | Literal["status", "checked", "outdate", "end"]


class Status(TypedDict):
    failure: str
    busy: bool  # a command is running, or has left a process behind
    ran: bool  # it has been busy at any time since the last "checked"


class Approved(TypedDict):
    """A command that may run outside, once."""

    command: str
    folder: str
    shell: list[str]  # what it is appended to


def target_of(host: str, port: int) -> str:
    """The `HOST:PORT` by which a connection is allowed or asked about."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
