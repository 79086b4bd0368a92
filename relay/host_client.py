"""A host's end of DeviceLink: it dials out, and keeps a link to its gateway open."""

import asyncio
import logging
from collections.abc import Mapping

from relay.backoff import Backoff
from relay.connection import Connection, connect
from relay.dialler import Dialler
from relay.envelope import HEARTBEAT, ONLINE, Kind
from relay.errors import ErrorCode, LinkError
from relay.identity import Identity
from relay.link import Handler, Link, OnLink
from relay.mesh import Mesh
from relay.pairing import Membership
from relay.responder import Responder

log = logging.getLogger(__name__)

_FINAL = (ErrorCode.REVOKED, ErrorCode.VERSION_MISMATCH, ErrorCode.REPLACED)


class HostClient:
    def __init__(
        self,
        identity: Identity,
        membership: Membership,
        *,
        handlers: Mapping[str, Handler],
        on_link: OnLink,
        mesh: Mesh | None = None,
        heartbeat: float = HEARTBEAT,
    ) -> None:
        self._identity = identity
        self._membership = membership
        self._on_link = on_link
        self._responder = Responder(handlers, self._linked)
        self._mesh = mesh or Mesh({}, lambda: None)
        self._heartbeat = heartbeat

    async def run(self) -> None:
        """Stay linked until cancelled. Raises LinkError only when retrying cannot help."""
        url, hello = self._membership.url, self._membership.hello(self._identity)
        backoff, trouble = Backoff(), None
        async with self._responder, self._mesh.responder:
            while True:
                try:
                    async with connect(url, hello, self._heartbeat) as connection:
                        log.debug("Connected to the relay at %s", url)
                        trouble = None
                        await self._serve(connection)
                except LinkError as error:
                    if error.code in _FINAL:
                        raise
                    if str(error) != trouble:
                        trouble = str(error)
                        log.info("%s Retrying.", trouble)
                await asyncio.sleep(backoff.delay())

    async def _serve(self, connection: Connection) -> None:
        gateway = self._membership.gateway.id
        dialler = Dialler(self._identity, gateway, connection.send, self._responder)
        with self._mesh.connected(self._identity, connection.send) as from_member:
            try:
                while True:
                    frame = await connection.receive()
                    if frame.src != gateway:
                        from_member(frame)
                    elif frame.kind is not Kind.PRESENCE:
                        dialler.receive(frame)
                    elif frame.payload == ONLINE:
                        dialler.start()
                    else:
                        dialler.stop()
                        log.info("The gateway has left the relay. Waiting for it.")
            finally:
                dialler.stop()

    async def _linked(self, link: Link) -> None:
        log.info("Linked to the gateway")
        await self._on_link(link)
