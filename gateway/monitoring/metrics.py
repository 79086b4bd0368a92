"""A gateway's metrics. What happens is counted from its facts; what is, is read from the store."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import get_args

from prometheus_client import Counter, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from gateway.model import UNFINISHED
from gateway.store import tables
from gateway.store.facts import CallFailed, Ended, Received, Why
from gateway.store.rows import SPARE
from gateway.store.transaction import Store, Tx
from host_agent.api.events import Outcome
from storage.migrate import StoreError

STORE_SECONDS = 3
TURN_BUCKETS = (1, 5, 15, 60, 300, 900, 3600, 4 * 3600)


class GatewayMetrics:
    """Every label's values are known at the start, and each series is there from then on."""

    def __init__(
        self, store: Store, channels: Collection[str], troubles: Callable[[], Collection[str]]
    ) -> None:
        self._store = store
        self._channels = channels
        self._troubles = troubles
        self._messages = _counter("messages", "Messages from known people.", channel=channels)
        self._turns = _counter("turns_ended", "Turns that ended.", outcome=get_args(Outcome))
        self._failures = _counter(
            "delivery_failures", "Failed calls about a card.", channel=channels, why=get_args(Why)
        )
        self._seconds = Histogram(
            "orcalink_turn_seconds",
            "From a message to the end of its turn.",
            registry=None,
            buckets=TURN_BUCKETS,
        )

    @contextmanager
    def counting(self) -> Iterator[None]:
        with (
            self._store.listening(Received, lambda it: self._messages.labels(it.channel).inc()),
            self._store.listening(Ended, self._ended),
            self._store.listening(CallFailed, self._failed),
        ):
            yield

    async def read(self) -> list[Metric]:
        """A store that does not answer is a trouble, and takes only its own gauges with it."""
        try:
            async with asyncio.timeout(STORE_SECONDS):
                stored = await self._store.run(_stored, self._channels)
        except (StoreError, TimeoutError):
            stored = []
        failing = {*self._troubles()}
        if self._store.database.trouble or not stored:
            failing.add("store")
        parts = {part: part in failing for part in (*self._channels, "relay", "store")}
        counted = self._messages, self._turns, self._failures, self._seconds
        return [
            *(metric for each in counted for metric in each.collect()),
            _gauge("failing", "1 for what /healthz would name.", "part", parts),
            *stored,
        ]

    def _ended(self, fact: Ended) -> None:
        self._turns.labels(fact.how.outcome).inc()
        self._seconds.observe(max(0, fact.at - fact.turn.created_at))

    def _failed(self, fact: CallFailed) -> None:
        self._failures.labels(fact.channel, fact.why).inc()


def _stored(tx: Tx, channels: Collection[str]) -> list[Metric]:
    turns, requests, hosts = tables.turns, tables.requests, tables.hosts
    phases = {str(phase): turns.count(tx, turns.c.phase == phase) for phase in UNFINISHED}
    unfinished = select(turns.c.id).where(turns.c.phase.in_(UNFINISHED))
    waiting = requests.count(tx, requests.c.turn.in_(unfinished), requests.c.settled.is_(None))
    presence = {
        "online": hosts.count(tx, tables.PAIRED, hosts.c.online),
        "offline": hosts.count(tx, tables.PAIRED, ~hosts.c.online),
    }
    return [
        _gauge("turns", "Unfinished turns.", "phase", phases),
        GaugeMetricFamily("orcalink_requests_waiting", "Open approvals and questions.", waiting),
        _gauge("workstations", "Paired workstations.", "state", presence),
        *_cards(tx, channels),
    ]


def _cards(tx: Tx, channels: Collection[str]) -> list[Metric]:
    """Progress is left out: it is nearly always due, and nobody waits for it."""
    desired_cards, c = tables.desired_cards, tables.desired_cards.c
    due, age, held = dict[str, int](), dict[str, float](), dict[str, int]()
    for name in channels:
        waiting = c.state == "due", c.channel == name, c.rank < SPARE, c.not_before <= tx.now
        query = select(func.count(), func.min(c.changed_at)).where(*waiting)
        due[name], oldest = tx.db.execute(query).one()
        age[name] = max(0, tx.now - (oldest or tx.now))
        held[name] = desired_cards.count(tx, c.state == "held", c.channel == name)
    return [
        _gauge("cards_due", "Cards that wait to be sent or changed.", "channel", due),
        _gauge("oldest_card_due_seconds", "How long the oldest has waited.", "channel", age),
        _gauge("cards_held", "Cards kept until someone writes in their chat.", "channel", held),
    ]


def _counter(name: str, description: str, **labels: Collection[str]) -> Counter:
    counter = Counter(f"orcalink_{name}", description, list(labels), registry=None)
    for values in product(*labels.values()):
        counter.labels(*values)
    return counter


def _gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"orcalink_{name}", description, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
