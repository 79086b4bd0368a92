"""The gateway's end of DeviceLink: it answers the links of its members, and pairs new ones."""

import asyncio
import itertools
import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from relay.backoff import Backoff
from relay.circuit import Circuit
from relay.connection import Connection, connect
from relay.envelope import HEARTBEAT, RELAY, Admissions, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.identity import Identity, Peer
from relay.link import Handler, Link, OnLink
from relay.pairing import MAX_APPLICATION, PAIR, Application
from relay.private import hash_secret
from relay.responder import Responder

log = logging.getLogger(__name__)

_CONFIRM_TIMEOUT = 10
_MAX_GUESTS = 64
_MAX_EARLY_FRAMES = 8  # a caller sends one before it is answered
# Two gateways with one token would otherwise displace each other many times a second.
_PAUSE_WHEN_REPLACED = 10


@dataclass(frozen=True)
class Member:
    peer: Peer
    credential_hash: str


@dataclass(frozen=True)
class Roster:
    """Who may connect: the members, and the hashes of the open invites' tickets."""

    members: tuple[Member, ...]
    tickets: tuple[str, ...]


@dataclass(frozen=True)
class Applicant:
    """A device that asks to pair. It has proven that it holds the key of `member.peer`."""

    secret_hash: str
    member: Member
    body: bytes


OnPair = Callable[[Applicant], Awaitable[bytes]]


class GatewayClient:
    def __init__(
        self,
        identity: Identity,
        url: str,
        token: str,
        *,
        handlers: Mapping[str, Handler],
        on_link: OnLink,
        on_pair: OnPair,
        heartbeat: float = HEARTBEAT,
    ) -> None:
        self.trouble: str | None = "Not connected to the relay yet."
        self._identity = identity
        self._url = url
        self._hello = Hello(
            role="gateway", device=identity.peer.id, credential=token, instance=secrets.token_hex(8)
        )
        self._heartbeat = heartbeat
        self._on_pair = on_pair
        self._for_members = Responder(handlers, on_link)
        self._for_guests = Responder({PAIR: self._pair})
        self._pairing = asyncio.Lock()
        # None until the first `admit`, since an empty roster would revoke everyone.
        self._admissions: Admissions | None = None
        self._connection: Connection | None = None
        self._members: dict[str, Circuit] = {}
        self._guests: dict[str, Circuit] = {}
        # Members' calls that wait for an answer, each with the frames that have followed it.
        self._calls: dict[str, list[Frame]] = {}
        self._called = asyncio.Event()
        self._revisions = itertools.count(1)
        self._unconfirmed: dict[int, asyncio.Event] = {}

    async def run(self) -> None:
        """Stay connected to the relay until cancelled."""
        backoff = Backoff()
        async with self._for_members, self._for_guests:
            while True:
                try:
                    async with connect(self._url, self._hello, self._heartbeat) as connection:
                        await self._serve(connection)
                except LinkError as error:
                    if str(error) != self.trouble:
                        log.warning("%s Retrying.", error)
                    self.trouble = str(error)
                    if error.code is ErrorCode.REPLACED:
                        await asyncio.sleep(_PAUSE_WHEN_REPLACED)
                await asyncio.sleep(backoff.delay())

    async def admit(self, roster: Roster) -> None:
        """Replace the roster. It holds here at once, and at the relay on return if connected."""
        members = {member.peer.id: member.credential_hash for member in roster.members}
        self._admissions = Admissions(members=members, tickets=frozenset(roster.tickets))
        for address in self._members.keys() - members.keys():
            self._hang_up(address)
        if self._connection is None:
            return
        revision = next(self._revisions)
        confirmed = self._unconfirmed[revision] = asyncio.Event()
        self._announce(revision)
        try:
            # A silent relay is the heartbeat's business, and gets the roster on reconnection.
            with suppress(TimeoutError):
                async with asyncio.timeout(_CONFIRM_TIMEOUT):
                    await confirmed.wait()
        finally:
            del self._unconfirmed[revision]

    async def _serve(self, connection: Connection) -> None:
        log.info("Connected to the relay at %s", self._url)
        self._connection, self.trouble = connection, None
        self._announce(0)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._answer_calls(connection))
                while True:
                    self._receive(connection, await connection.receive())
        except* LinkError as lost:
            # A task group that has an error to raise drops a cancellation that comes with it.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise lost.exceptions[0] from None
        finally:
            self._calls.clear()
            self._connection = None
            for address in [*self._members, *self._guests]:
                self._hang_up(address)
            for confirmed in self._unconfirmed.values():
                confirmed.set()

    def _announce(self, revision: int) -> None:
        if self._connection and self._admissions:
            payload = self._admissions.model_dump_json().encode()
            self._connection.send(Frame(Kind.ROSTER, revision, payload=payload))

    def _receive(self, connection: Connection, frame: Frame) -> None:
        if frame.src == RELAY:
            if frame.kind is Kind.ROSTER and frame.id in self._unconfirmed:
                self._unconfirmed[frame.id].set()
        elif frame.kind is Kind.PRESENCE:
            self._hang_up(frame.src)
        elif frame.kind is Kind.OPEN and self._is_member(frame.src):
            self._hang_up(frame.src)
            self._calls[frame.src] = [frame]
            self._called.set()
        elif frame.kind in (Kind.OPEN, Kind.PAIR):
            self._hang_up(frame.src)
            self._answer_or_refuse(connection, frame)
        elif call := self._calls.get(frame.src):
            if frame.id == call[0].id:
                call.append(frame)
            if call[-1].kind is Kind.CLOSE or len(call) > _MAX_EARLY_FRAMES:
                self._hang_up(frame.src)
        elif circuit := self._members.get(frame.src) or self._guests.get(frame.src):
            circuit.receive(frame)

    async def _answer_calls(self, connection: Connection) -> None:
        """One at a time, between other work, since each takes milliseconds of CPU.

        When a whole fleet calls at once, beginning every handshake before finishing any would
        stall all chats, and could let them all time out and call again, for ever.
        """
        while await self._called.wait():
            while self._calls:
                call, *following = self._calls.pop(next(iter(self._calls)))
                self._answer_or_refuse(connection, call)
                for frame in following:
                    self._receive(connection, frame)
                await asyncio.sleep(0)
            self._called.clear()

    def _answer_or_refuse(self, connection: Connection, frame: Frame) -> None:
        try:
            self._answer(connection, frame)
        except LinkError as error:
            connection.send(Frame(Kind.CLOSE, frame.id, dst=frame.src, payload=error.code.encode()))

    def _answer(self, connection: Connection, frame: Frame) -> None:
        address, caller = frame.src, Peer(frame.payload.decode(errors="replace"))

        def forget(why: LinkError) -> None:
            log.debug("The link to %s ended. %s", address, why)
            del circuits[address]

        if frame.kind is Kind.PAIR and len(self._guests) < _MAX_GUESTS:
            circuits = self._guests
            circuit = Circuit(address, connection.send, self._for_guests, forget, MAX_APPLICATION)
        elif frame.kind is Kind.OPEN and self._is_member(address) and caller.id == address:
            circuits = self._members
            circuit = Circuit(address, connection.send, self._for_members, forget)
        else:
            raise LinkError(ErrorCode.NOT_ALLOWED, "This device may not open a link.")
        circuit.answer(self._identity, frame.id, caller)
        circuits[address] = circuit

    def _is_member(self, address: str) -> bool:
        return self._admissions is not None and address in self._admissions.members

    def _hang_up(self, address: str) -> None:
        self._calls.pop(address, None)
        if circuit := self._members.get(address) or self._guests.get(address):
            circuit.close()

    async def _pair(self, link: Link, body: bytes) -> bytes:
        application = parse(Application, body)
        member = Member(link.peer, application.credential_hash)
        applicant = Applicant(hash_secret(application.secret), member, application.body)
        # One at a time, so that two holders of one invite cannot both find it unspent.
        async with self._pairing:
            return await self._on_pair(applicant)
