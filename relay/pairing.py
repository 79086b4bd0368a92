"""Joining a gateway with an invite, and the membership that results."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from relay.backoff import Backoff
from relay.circuit import Circuit
from relay.connection import Connection, connect
from relay.envelope import ONLINE, Hello, Kind
from relay.errors import ErrorCode, LinkError
from relay.identity import Identity, Peer
from relay.invite import Invite
from relay.link import Link
from relay.private import hash_secret, write_private
from relay.responder import Responder
from relay.tls import wrong_peer

PAIR = "pair"
MAX_APPLICATION = 64 * 1024

_TRANSIENT = (ErrorCode.OFFLINE, ErrorCode.UNKNOWN_CREDENTIAL, ErrorCode.CLOSED, ErrorCode.BUSY)


class Membership(BaseModel, frozen=True):
    """What a paired workstation keeps."""

    url: str
    credential: str = Field(repr=False)
    gateway: Peer

    def hello(self, identity: Identity) -> Hello:
        """How one run of this workstation greets the relay."""
        device, instance = identity.peer.id, secrets.token_hex(8)
        return Hello(role="member", device=device, credential=self.credential, instance=instance)

    def save(self, path: Path) -> None:
        write_private(path, self.model_dump_json().encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            text = f"{path} is damaged. Send /pair to the bot and pair again."
            raise LinkError(ErrorCode.BAD_REQUEST, text) from None


class Application(BaseModel):
    """The body of the one invoke that a guest may make."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    secret: str = Field(repr=False)
    credential_hash: str = Field(pattern=r"^[0-9a-f]{64}$")
    body: bytes


async def pair(
    invite: Invite, identity: Identity, body: bytes, *, patience: float = 6
) -> tuple[Membership, bytes]:
    """Join the invite's gateway, waiting `patience` seconds for it to become reachable."""
    credential = secrets.token_hex(32)
    application = Application(
        secret=invite.secret, credential_hash=hash_secret(credential), body=body
    )
    backoff, give_up = Backoff(), time.monotonic() + patience
    async with AsyncExitStack() as stack:
        while True:
            try:
                link = await stack.enter_async_context(_guest_link(invite, identity, patience))
                break
            except LinkError as error:
                if error.code not in _TRANSIENT or time.monotonic() > give_up:
                    raise
            await asyncio.sleep(backoff.delay())
        # Never retried: the first try may have spent the invite.
        reply = await link.invoke(PAIR, application.model_dump_json().encode())
    return Membership(url=invite.url, credential=credential, gateway=link.peer), reply


@asynccontextmanager
async def _guest_link(invite: Invite, identity: Identity, patience: float) -> AsyncIterator[Link]:
    hello = Hello(role="guest", device=identity.peer.id, credential=invite.ticket)
    async with connect(invite.url, hello) as connection:
        await await_gateway(connection, invite.gateway_id, patience)
        outcome: asyncio.Queue[Link | LinkError] = asyncio.Queue()
        async with Responder({}, outcome.put) as responder:
            circuit = Circuit(invite.gateway_id, connection.send, responder, outcome.put_nowait)
            circuit.dial(identity, Kind.PAIR)
            reader = asyncio.create_task(_read(connection, circuit))
            try:
                link = await outcome.get()
                if isinstance(link, LinkError):
                    raise link
                yield link
            finally:
                circuit.close()
                reader.cancel()
                await asyncio.wait([reader])


async def await_gateway(connection: Connection, gateway_id: str, patience: float) -> None:
    """Returns once the relay says that this gateway is connected."""
    with suppress(TimeoutError):
        async with asyncio.timeout(patience):
            while True:
                frame = await connection.receive()
                if frame.kind is Kind.PRESENCE and frame.payload == ONLINE:
                    if frame.src != gateway_id:
                        raise wrong_peer()
                    return
    text = "The gateway is not connected to its relay. Start it, then try again."
    raise LinkError(ErrorCode.OFFLINE, text)


async def _read(connection: Connection, circuit: Circuit) -> None:
    try:
        while (frame := await connection.receive()).kind is not Kind.PRESENCE:
            circuit.receive(frame)
        circuit.close()
    except LinkError as error:
        circuit.close(error)
