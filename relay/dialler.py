"""The calling end of a link: it opens a new one whenever the last has closed."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from relay.backoff import Backoff
from relay.circuit import Circuit
from relay.envelope import Frame
from relay.errors import LinkError
from relay.identity import Identity
from relay.responder import Responder

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Dialler:
    _identity: Identity
    _address: str
    _send: Callable[[Frame], None]
    _responder: Responder
    _backoff: Backoff = field(default_factory=Backoff, init=False)
    _circuit: Circuit | None = field(default=None, init=False)
    _redial: asyncio.TimerHandle | None = field(default=None, init=False)

    @property
    def linked(self) -> bool:
        link = self._circuit.link if self._circuit else None
        return link is not None and not link.closed

    def start(self) -> None:
        self.stop()
        self._dial()

    def receive(self, frame: Frame) -> None:
        if self._circuit:
            self._circuit.receive(frame)

    def stop(self) -> None:
        circuit, self._circuit = self._circuit, None
        if circuit:
            circuit.close()
        if self._redial:
            self._redial.cancel()

    def _dial(self) -> None:
        self._circuit = Circuit(self._address, self._send, self._responder, self._closed)
        try:
            self._circuit.dial(self._identity)
        except LinkError as error:
            self._closed(error)

    def _closed(self, why: LinkError) -> None:
        if self._circuit:
            level = logging.INFO if self._circuit.link else logging.DEBUG
            log.log(level, "%s Opening a new link.", why)
            self._redial = asyncio.get_running_loop().call_later(self._backoff.delay(), self._dial)
