"""One gateway and its devices at the relay: admission, presence and routing. No I/O."""

import hmac
import secrets
import time
from collections.abc import Iterable, Iterator
from functools import partial

from relay.envelope import OFFLINE, ONLINE, RELAY, Admissions, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.identity import ID_BYTES
from relay.news import Admitted, FarSeat, Joined, Left, News, Replicas
from relay.private import hash_secret
from relay.seat import Limits, Seat

AnySeat = Seat | FarSeat

_ON_A_LINK = frozenset({Kind.ACCEPT, Kind.DATA, Kind.CLOSE})


class Scope:
    def __init__(self, name: str, token: str, limits: Limits, replicas: Replicas) -> None:
        self.name = name
        self._token_hash = hash_secret(token)
        self._limits = limits
        self._replicas = replicas
        self._roster = Admitted(admissions=Admissions(members={}, tickets=frozenset()), since=0)
        self._seats: dict[str, AnySeat] = {}
        self._gateway: AnySeat | None = None

    def knows(self, hello: Hello) -> bool:
        proof = hash_secret(hello.credential)
        if hello.role == "gateway":
            return bool(hello.credential) and hmac.compare_digest(proof, self._token_hash)
        if hello.role == "guest":
            return proof in self._roster.admissions.tickets
        return proof == self._roster.admissions.members.get(hello.device)

    def join(self, hello: Hello) -> Seat:
        address = self._guest_address(hello) if hello.role == "guest" else hello.device
        if address == RELAY:
            raise LinkError(ErrorCode.BAD_REQUEST, "That id is the relay's own.")
        since = _later_than(rival.since for rival in self._rivals(address, hello))
        seat = Seat(address, hello, self._limits, since)
        seat.offer(Frame(Kind.WELCOME, dst=address))
        self._install(seat)
        self._replicas.tell(self.name, _joined(seat))
        return seat

    def leave(self, seat: AnySeat, why: ErrorCode = ErrorCode.CLOSED) -> None:
        seat.dismiss(why)
        if self._seats.get(seat.address) is not seat:
            return
        del self._seats[seat.address]
        for other in self._watchers(seat):
            other.offer(_presence(seat, other, OFFLINE))
        if seat is self._gateway:
            self._gateway = None
        if isinstance(seat, Seat):
            self._replicas.tell(self.name, Left(address=seat.address))

    def receive(self, seat: Seat, frame: Frame) -> None:
        if seat.dismissal.done():
            return
        guest = seat.hello.role == "guest"
        if frame.kind in _ON_A_LINK or frame.kind is (Kind.PAIR if guest else Kind.OPEN):
            target = self._seats.get(frame.dst)
            if guest and target is not self._gateway:
                target = None
            stamped = Frame(frame.kind, frame.id, seat.address, frame.dst, frame.payload)
            if refusal := _forward(stamped, target):
                seat.offer(refusal)
        elif frame.kind is Kind.ROSTER and seat is self._gateway:
            since = _later_than([self._roster.since])
            self._admit(Admitted(admissions=parse(Admissions, frame.payload), since=since))
            self._replicas.tell(self.name, self._roster)
            seat.offer(Frame(Kind.ROSTER, frame.id, dst=seat.address))
        else:
            raise LinkError(ErrorCode.BAD_REQUEST, f"This device may not send {frame.kind.name}.")

    def so_far(self) -> Iterator[News]:
        """What a replica that knows nothing of this one has to hear."""
        yield self._roster
        yield from (_joined(seat) for seat in self._seats.values() if isinstance(seat, Seat))

    def hear(self, replica: str, news: News | Frame) -> None:
        match news:
            case Frame():
                target = self._seats.get(news.dst)
                if refusal := _forward(news, target if isinstance(target, Seat) else None):
                    self._replicas.carry(replica, self.name, refusal)
            case Joined(address=address, hello=hello, since=since):
                if all(rival.since < since for rival in self._rivals(address, hello)):
                    carry = partial(self._replicas.carry, replica, self.name)
                    self._install(FarSeat(replica, address, hello, since, carry))
            case Left(address=address):
                if (
                    isinstance(seat := self._seats.get(address), FarSeat)
                    and seat.replica == replica
                ):
                    self.leave(seat)
            case Admitted(since=since) if since > self._roster.since:
                self._admit(news)

    def forget(self, replica: str) -> None:
        for seat in self._at(replica):
            self.leave(seat)

    def relink(self, replica: str) -> None:
        """That replica has lost our devices, and its own have hung up on them unheard."""
        for seat in self._at(replica):
            for other in self._watchers(seat):
                other.offer(_presence(seat, other, ONLINE))

    def _at(self, replica: str) -> list[FarSeat]:
        far = (seat for seat in self._seats.values() if isinstance(seat, FarSeat))
        return [seat for seat in far if seat.replica == replica]

    def _install(self, seat: AnySeat) -> None:
        for rival in self._rivals(seat.address, seat.hello):
            reconnected = rival.hello.instance == seat.hello.instance
            self.leave(rival, ErrorCode.CLOSED if reconnected else ErrorCode.REPLACED)
        if seat.hello.role == "gateway":
            self._gateway = seat
        self._seats[seat.address] = seat
        for other in self._watchers(seat):
            other.offer(_presence(seat, other, ONLINE))
            seat.offer(_presence(other, seat, ONLINE))

    def _rivals(self, address: str, hello: Hello) -> list[AnySeat]:
        rivals = self._seats.get(address), self._gateway if hello.role == "gateway" else None
        return [rival for rival in rivals if rival]

    def _admit(self, roster: Admitted) -> None:
        self._roster = roster
        # Guests stay: pairing spends the ticket before its reply is sent.
        for seat in list(self._seats.values()):
            if (
                isinstance(seat, Seat)
                and seat.hello.role == "member"
                and not self.knows(seat.hello)
            ):
                self.leave(seat, ErrorCode.REVOKED)

    def _guest_address(self, hello: Hello) -> str:
        """A guest has not proven its id, so it gets one that can displace nobody."""
        holders = sum(seat.hello.credential == hello.credential for seat in self._seats.values())
        if holders >= self._limits.guests_per_ticket:
            raise LinkError(ErrorCode.BUSY, "Too many connections hold this ticket.")
        return secrets.token_hex(ID_BYTES)

    def _watchers(self, seat: AnySeat) -> list[AnySeat]:
        if seat is self._gateway:
            return [other for other in self._seats.values() if other is not seat]
        return [self._gateway] if self._gateway else []


def _forward(frame: Frame, target: AnySeat | None) -> Frame | None:
    """Returns the error that its sender is owed, if any."""
    if (target and target.offer(frame)) or frame.dst == RELAY or frame.kind is Kind.ERROR:
        return None
    refusal = ErrorCode.BUSY if target else ErrorCode.OFFLINE
    return Frame(Kind.ERROR, frame.id, frame.dst, frame.src, refusal.encode())


def _later_than(others: Iterable[float]) -> float:
    """Now, unless another replica's clock is ahead."""
    return max(time.time(), max(others, default=0) + 0.001)


def _joined(seat: Seat) -> Joined:
    hello = seat.hello.model_copy(update={"credential": ""})
    return Joined(address=seat.address, hello=hello, since=seat.since)


def _presence(about: AnySeat, to: AnySeat, state: bytes) -> Frame:
    return Frame(Kind.PRESENCE, src=about.address, dst=to.address, payload=state)
