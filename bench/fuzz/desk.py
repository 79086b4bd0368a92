"""The gateway's inbox over a store in memory, with one person and her workstation."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from sqlalchemy import create_engine, event

from cards.card import Card
from channels.protocol import Address, Capabilities, Message, Sender
from gateway.calls import GatewayInfo
from gateway.intake.inbox import Inbox
from gateway.model import Host
from gateway.people import people
from gateway.service import all_handlers
from gateway.settings import PersonSettings
from gateway.store import tables
from gateway.store.transaction import MIGRATIONS, Tx
from host_agent.api.values import Workstation
from relay.identity import Peer
from storage.migrate import migrate
from storage.text import encodable, mend_parameters

NOW = 1_800_000_000.0
URL = "https://relay.example"
OFFER = Workstation(
    name="laptop",
    projects=("shop", "Blog"),
    harnesses=("claude", "shell"),
    mode="ask",
    capacity=4,
    modes=("plan", "ask", "auto"),
)


class Desk:
    """Orders stay in its outbox: nothing that is typed here is ever run."""

    def __init__(self, peer: Peer) -> None:
        engine = create_engine("sqlite://", connect_args={"isolation_level": None})
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        mend_parameters(engine, encodable)
        self.tx = tx = Tx(engine.connect(), NOW, lambda signal: signal)
        tx.db.connection.execute("PRAGMA foreign_keys=ON")
        with tx.db.begin():
            migrate(tx.db, MIGRATIONS, "the store")
            ada = PersonSettings(role="admin", accounts=["chat:1"])
            people.enrol(tx, {"ada": ada, "bob": PersonSettings(accounts=["chat:2"])})
            host = Host(
                peer.id, "laptop", "ada", peer.certificate, "", NOW, online=True, offer=OFFER
            )
            tables.hosts.save(tx, host)
        self.gateway = GatewayInfo(all_handlers(), dict, URL, peer, URL, ("chat",))
        self._inbox = Inbox("chat", Capabilities(), self.gateway)
        self._numbers = count()

    def say(self, text: str) -> list[Card]:
        """The cards that this posts or changes."""
        before = {each.id: each.card for each in tables.desired_cards.find(self.tx)}
        message = Message(f"m{next(self._numbers)}", Address("1"), Sender("1", "Ada"), text, True)
        self._inbox.take(self.tx, message)
        return [
            each.card
            for each in tables.desired_cards.find(self.tx)
            if each.card != before.get(each.id)
        ]

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undone afterwards. What the gateway would log and apologise for is raised."""

        def raising(record: logging.LogRecord) -> bool:
            if record.exc_info:
                raise record.exc_info[1]
            return False

        handler = logging.Handler()
        handler.addFilter(raising)
        logging.getLogger("gateway").addHandler(handler)
        try:
            yield
        finally:
            logging.getLogger("gateway").removeHandler(handler)
            self.tx.db.rollback()
