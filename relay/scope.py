"""One gateway and its devices at the relay: admission, presence and routing. No I/O."""

import hmac
import secrets

from relay.envelope import OFFLINE, ONLINE, RELAY, Admissions, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.identity import ID_BYTES
from relay.private import hash_secret
from relay.seat import Limits, Seat

_ON_A_LINK = (Kind.ACCEPT, Kind.DATA, Kind.CLOSE)


class Scope:
    def __init__(self, name: str, token: str, limits: Limits) -> None:
        self.name = name
        self._token_hash = hash_secret(token)
        self._limits = limits
        self._admissions = Admissions(members={}, tickets=frozenset())
        self._seats: dict[str, Seat] = {}
        self._gateway: Seat | None = None

    def knows(self, hello: Hello) -> bool:
        proof = hash_secret(hello.credential)
        if hello.role == "gateway":
            return bool(hello.credential) and hmac.compare_digest(proof, self._token_hash)
        if hello.role == "guest":
            return proof in self._admissions.tickets
        return proof == self._admissions.members.get(hello.device)

    def join(self, hello: Hello) -> Seat:
        address = self._guest_address(hello) if hello.role == "guest" else hello.device
        if address == RELAY:
            raise LinkError(ErrorCode.BAD_REQUEST, "That id is the relay's own.")
        self._displace(self._seats.get(address), hello)
        seat = Seat(address, hello, self._limits)
        if hello.role == "gateway":
            self._displace(self._gateway, hello)
            self._gateway = seat
        self._seats[address] = seat
        seat.offer(Frame(Kind.WELCOME, dst=address))
        for other in self._watchers(seat):
            other.offer(_presence(seat, other, ONLINE))
            seat.offer(_presence(other, seat, ONLINE))
        return seat

    def leave(self, seat: Seat, why: ErrorCode = ErrorCode.CLOSED) -> None:
        seat.dismiss(why)
        if self._seats.get(seat.address) is not seat:
            return
        del self._seats[seat.address]
        for other in self._watchers(seat):
            other.offer(_presence(seat, other, OFFLINE))
        if seat is self._gateway:
            self._gateway = None

    def receive(self, seat: Seat, frame: Frame) -> None:
        if seat.dismissal.done():
            return
        opening = Kind.PAIR if seat.hello.role == "guest" else Kind.OPEN
        if frame.kind is Kind.ROSTER and seat is self._gateway:
            self._admit(parse(Admissions, frame.payload))
            seat.offer(Frame(Kind.ROSTER, frame.id, dst=seat.address))
        elif frame.kind in _ON_A_LINK or frame.kind is opening:
            self._forward(seat, frame)
        else:
            raise LinkError(ErrorCode.BAD_REQUEST, f"This device may not send {frame.kind.name}.")

    def _forward(self, seat: Seat, frame: Frame) -> None:
        target = self._seats.get(frame.dst)
        if target is None or (seat.hello.role == "guest" and target is not self._gateway):
            refusal = ErrorCode.OFFLINE
        elif not target.offer(frame._replace(src=seat.address)):
            refusal = ErrorCode.BUSY
        else:
            return
        if frame.dst != RELAY:
            seat.offer(Frame(Kind.ERROR, frame.id, frame.dst, seat.address, refusal.encode()))

    def _admit(self, admissions: Admissions) -> None:
        self._admissions = admissions
        # Guests stay: pairing spends the ticket before its reply is sent.
        for seat in list(self._seats.values()):
            if seat.hello.role == "member" and not self.knows(seat.hello):
                self.leave(seat, ErrorCode.REVOKED)

    def _guest_address(self, hello: Hello) -> str:
        """A guest has not proven its id, so it gets one that can displace nobody."""
        holders = sum(seat.hello.credential == hello.credential for seat in self._seats.values())
        if holders >= self._limits.guests_per_ticket:
            raise LinkError(ErrorCode.BUSY, "Too many connections hold this ticket.")
        return secrets.token_hex(ID_BYTES)

    def _displace(self, seat: Seat | None, newcomer: Hello) -> None:
        if seat:
            reconnected = seat.hello.instance == newcomer.instance
            self.leave(seat, ErrorCode.CLOSED if reconnected else ErrorCode.REPLACED)

    def _watchers(self, seat: Seat) -> list[Seat]:
        if seat is self._gateway:
            return [other for other in self._seats.values() if other is not seat]
        return [self._gateway] if self._gateway else []


def _presence(about: Seat, to: Seat, state: bytes) -> Frame:
    return Frame(Kind.PRESENCE, src=about.address, dst=to.address, payload=state)
