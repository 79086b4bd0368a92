"""A host's end of DeviceLink: it dials out, and keeps a link to its gateway open."""

import asyncio
import logging
import secrets
from collections.abc import Mapping

from relay.backoff import Backoff
from relay.circuit import Circuit
from relay.connection import Connection, connect
from relay.envelope import HEARTBEAT, ONLINE, Frame, Hello, Kind
from relay.errors import ErrorCode, LinkError
from relay.identity import Identity
from relay.link import Handler, Link, OnLink
from relay.pairing import Membership
from relay.responder import Responder

log = logging.getLogger(__name__)

_FINAL = (ErrorCode.REVOKED, ErrorCode.VERSION_MISMATCH, ErrorCode.REPLACED)


class Spoke:
    def __init__(
        self,
        identity: Identity,
        membership: Membership,
        *,
        handlers: Mapping[str, Handler],
        on_link: OnLink,
        heartbeat: float = HEARTBEAT,
    ) -> None:
        self._identity = identity
        self._membership = membership
        self._on_link = on_link
        self._responder = Responder(handlers, self._linked)
        self._heartbeat = heartbeat

    async def run(self) -> None:
        """Stay linked until cancelled. Raises LinkError only when retrying cannot help."""
        url = self._membership.url
        hello = Hello(
            role="member",
            device=self._identity.peer.id,
            credential=self._membership.credential,
            instance=secrets.token_hex(8),
        )
        backoff, trouble = Backoff(), None
        async with self._responder:
            while True:
                try:
                    async with connect(url, hello, self._heartbeat) as connection:
                        log.debug("Connected to the relay at %s", url)
                        trouble = None
                        await self._follow(connection)
                except LinkError as error:
                    if error.code in _FINAL:
                        raise
                    if str(error) != trouble:
                        trouble = str(error)
                        log.info("%s Retrying.", trouble)
                await asyncio.sleep(backoff.delay())

    async def _follow(self, connection: Connection) -> None:
        gateway = self._membership.gateway.id
        dialler = _Dialler(self._identity, gateway, connection, self._responder)
        try:
            while True:
                frame = await connection.receive()
                if frame.src == gateway:
                    dialler.receive(frame)
        finally:
            dialler.stop()

    async def _linked(self, link: Link) -> None:
        log.info("Linked to the gateway")
        await self._on_link(link)


class _Dialler:
    """Keeps one link open to a device for as long as the relay says that it is present."""

    def __init__(
        self, identity: Identity, address: str, connection: Connection, responder: Responder
    ) -> None:
        self._identity = identity
        self._address = address
        self._connection = connection
        self._responder = responder
        self._backoff = Backoff()
        self._circuit: Circuit | None = None
        self._redial: asyncio.TimerHandle | None = None

    def receive(self, frame: Frame) -> None:
        if frame.kind is Kind.PRESENCE:
            self.stop()
            if frame.payload == ONLINE:
                self._dial()
            else:
                log.info("The gateway has left the relay. Waiting for it.")
        elif self._circuit:
            self._circuit.receive(frame)

    def stop(self) -> None:
        circuit, self._circuit = self._circuit, None
        if circuit:
            circuit.close()
        if self._redial:
            self._redial.cancel()

    def _dial(self) -> None:
        self._circuit = Circuit(self._address, self._connection.send, self._responder, self._closed)
        try:
            self._circuit.dial(self._identity)
        except LinkError as error:
            self._closed(error)

    def _closed(self, why: LinkError) -> None:
        if self._circuit:
            log.info("%s Opening a new link.", why)
            self._redial = asyncio.get_running_loop().call_later(self._backoff.delay(), self._dial)
