"""The other workstations that this one is linked with, and typed invokes in both directions."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from host_agent.api.invokes import Invoke
from host_agent.api.mesh import Introduce, Nothing
from host_agent.api.values import Problem, Wire
from host_agent.errors import ProblemError
from host_agent.features.mesh.settings import PeerSettings
from host_agent.link.invokes import parse
from relay.errors import ErrorCode, LinkError
from relay.identity import Peer
from relay.link import Handler, Link
from relay.mesh import Mesh

InvokeT = TypeVar("InvokeT", bound=Invoke[Any])
ReplyT = TypeVar("ReplyT", bound=Wire)

RELINK_SECONDS = 8
OUT_OF_REACH = (ErrorCode.CLOSED, ErrorCode.TIMEOUT, ErrorCode.BUSY)
# The first byte of every result.
REPLY, REFUSAL = b"\0", b"\1"


@dataclass(frozen=True)
class Neighbour:
    id: str
    name: str
    owner: str  # as the gateway vouches
    grants: PeerSettings  # what it may use here


class Peers:
    def __init__(self, allowed: Mapping[str, PeerSettings], owner: str) -> None:
        self.introduced = not allowed  # until then, `known` says nothing about who has gone
        self.mesh = Mesh({}, self._changed)
        self._allowed = allowed
        self._owner = owner
        self._known: dict[str, Neighbour] = {}
        self._listeners: list[Callable[[], object]] = []

    async def introduce(self, invoke: Introduce) -> Nothing:
        """Takes the gateway's contacts, and links with those that the settings allow."""
        known, online = {}, {}
        for contact in invoke.contacts:
            grants = self._allowed.get(contact.name)
            if grants and contact.owner.lower() == (grants.owner or self._owner.lower()):
                device = Peer(contact.certificate).id
                known[device] = Neighbour(device, contact.name, contact.owner, grants)
                online[device] = contact.online
        self._known, self.introduced = known, True
        self.mesh.introduce(online)
        self._changed()
        return Nothing()

    def known(self) -> list[Neighbour]:
        return list(self._known.values())

    def named(self, name: str) -> Neighbour:
        for neighbour in self._known.values():
            if neighbour.name == name.strip().lower():
                return neighbour
        raise ProblemError("peer_unknown", host=name)

    async def reach(self, name: str) -> Neighbour:
        """Like `named`, but gives a link that is being opened, or reopened, a moment."""
        changed = asyncio.Event()
        with self.listening(changed.set), suppress(TimeoutError):
            async with asyncio.timeout(RELINK_SECONDS):
                while not (self.introduced and self.is_linked(self.named(name).id)):
                    await changed.wait()
                    changed.clear()
        return self.named(name)

    def is_linked(self, device: str) -> bool:
        return device in self.mesh.links and not self.mesh.links[device].closed

    def link(self, neighbour: Neighbour) -> Link:
        if not self.is_linked(neighbour.id):
            raise ProblemError("peer_offline", host=neighbour.name)
        return self.mesh.links[neighbour.id]

    @contextmanager
    def listening(self, listener: Callable[[], object]) -> Iterator[None]:
        """Calls it whenever a link opens or closes, or the introductions change."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    async def ask(
        self, to: Neighbour, invoke: Invoke[ReplyT], *, timeout: float = 30, bulk: bool = False
    ) -> ReplyT:
        """Invokes a peer. After `peer_offline`, the invoke may or may not have run."""
        reply = await self.ask_raw(to, invoke, timeout=timeout, bulk=bulk)
        return cast(ReplyT, _read(to, invoke.reply, reply))

    async def ask_raw(
        self, to: Neighbour, invoke: Invoke[Any], *, timeout: float = 30, bulk: bool = False
    ) -> bytes:
        body = invoke.model_dump_json().encode()
        try:
            result = await self.link(to).invoke(invoke.name, body, timeout=timeout, bulk=bulk)
        except LinkError as error:
            if error.code in OUT_OF_REACH:
                raise ProblemError("peer_offline", host=to.name) from error
            raise ProblemError("peer_failed", str(error), host=to.name) from error
        if result[:1] == REFUSAL:
            problem = _read(to, Problem, result[1:])
            raise ProblemError(problem.code, problem.detail, **problem.values)
        return result[1:]

    def serve(
        self, kind: type[InvokeT], answer: Callable[[Neighbour, InvokeT], Awaitable[Wire | bytes]]
    ) -> None:
        """Answers that kind of invoke. A `ProblemError` is raised again at the caller."""

        async def handle(link: Link, body: bytes) -> bytes:
            try:
                reply = await answer(self._caller(link), parse(kind, body))
            except ProblemError as error:
                return REFUSAL + error.problem.model_dump_json().encode()
            return REPLY + (reply if isinstance(reply, bytes) else reply.model_dump_json().encode())

        self.mesh.handlers[kind.name] = handle

    def serve_files(self, handlers: Mapping[str, Handler]) -> None:
        """Offers these file handlers to the peers that may work here."""

        def guarded(handler: Handler) -> Handler:
            async def handle(link: Link, body: bytes) -> bytes:
                if not self._caller(link).grants.projects:
                    raise LinkError(ErrorCode.NOT_ALLOWED, "No project is open to the caller.")
                return await handler(link, body)

            return handle

        self.mesh.handlers.update({name: guarded(each) for name, each in handlers.items()})

    def _caller(self, link: Link) -> Neighbour:
        if link.peer.id not in self._known:
            raise LinkError(ErrorCode.NOT_ALLOWED, "The caller is no longer a peer.")
        return self._known[link.peer.id]

    def _changed(self) -> None:
        for listener in self._listeners:
            listener()


def _read(sender: Neighbour, kind: type[ReplyT], body: bytes) -> ReplyT:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        detail = f"Its {kind.__name__} is not valid: {error.errors()[0]['msg']}"
        raise ProblemError("peer_failed", detail, host=sender.name) from error
