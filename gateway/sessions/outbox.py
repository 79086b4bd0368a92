"""Orders wait here, in order, until their host has confirmed them."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypedDict, Unpack

from sqlalchemy import bindparam

from gateway.delivery import bursts, desired
from gateway.delivery.desired import Audience
from gateway.model import Place, new_id
from gateway.store.rows import QueuedOrder
from gateway.store.tables import desired_cards, hosts, outbox, people
from gateway.store.transaction import Tx
from gateway.views.phrases import notice
from host_agent import api
from host_agent.api.invokes import Order, Prompt
from host_agent.api.values import Actor, Excerpt, File

BURST = 10  # seconds

_IN_LINE = outbox.c.queue == bindparam("queue"), outbox.c.state != "held"
_HEAD = outbox.all.where(*_IN_LINE).order_by(outbox.c.position).limit(1)


@dataclass(frozen=True)
class OrderQueue:
    """Orders that are sent one at a time. As a signal, it says that some are waiting."""

    host: str
    id: str


class PromptChanges(TypedDict, total=False):
    text: str
    files: tuple[File, ...]
    excerpts: tuple[Excerpt, ...]


def enqueue(
    tx: Tx,
    host: str,
    order: Order[Any],
    place: Place | None,
    *,
    in_line: bool,
    at: float | None = None,
) -> QueuedOrder:
    """Queue an order. One `in_line` follows the session's earlier ones; any other overtakes."""
    outgoing = QueuedOrder(
        id=order.key,
        position=outbox.next_position(tx),
        host=host,
        person=order.actor.person,
        queue=(order.session or host) if in_line else order.key,
        name=order.name,
        body=order.model_dump_json(),
        place=place,
        state="ready",
        created_at=at or tx.now,
    )
    return update(tx, outgoing)


def order_as_owner(tx: Tx, host: str, order: Order[Any], session: str = "") -> None:
    """Send an order of the gateway's own. It overtakes, and nobody awaits a reply."""
    owner = Actor(person=hosts.one(tx, host).owner)
    enqueue(tx, host, order.addressed(new_id(), owner, session), None, in_line=False)


def notice_key(order_key: str) -> str:
    """The key of the card which says that an order waits for its workstation."""
    return f"order:{order_key}"


def tell_delay(tx: Tx, outgoing: QueuedOrder, why: str, after: float = 0) -> None:
    """Say why an order waits, until it leaves. Orders sent in a burst share the notice."""
    if not (place := outgoing.place):
        return
    recent = outbox.c.host == outgoing.host, outbox.c.created_at >= outgoing.created_at - BURST
    keys = [notice_key(each.id) for each in outbox.find(tx, *recent) if each.place == place]
    if not desired_cards.count(tx, desired_cards.c.id.in_(keys), ~desired_cards.c.retired):
        to = Audience.of(people.one(tx, outgoing.person), place)
        card = notice(to.words(why, host=hosts.one(tx, outgoing.host).name), "attention")
        desired.post(tx, to, card, key=notice_key(outgoing.id), delay=after)


def update(tx: Tx, outgoing: QueuedOrder) -> QueuedOrder:
    tx.wake(OrderQueue(outgoing.host, outgoing.queue))
    return outbox.save(tx, outgoing)


def remove(tx: Tx, key: str) -> QueuedOrder | None:
    if outgoing := outbox.get(tx, key):
        outbox.remove(tx, key)
        desired.retire(tx, notice_key(key))
        tx.wake(OrderQueue(outgoing.host, outgoing.queue))
    return outgoing


def drop(tx: Tx, outgoing: QueuedOrder) -> None:
    """Give up on an order, and tell whoever waits for it."""
    remove(tx, outgoing.id)
    if outgoing.place:
        to = Audience.of(people.one(tx, outgoing.person), outgoing.place)
        bursts.tell(tx, to, notice(to.words("problem.order_expired"), "attention"))


def amend_prompt(tx: Tx, turn: str, **changes: Unpack[PromptChanges]) -> None:
    """Change a prompt, if it is still here."""
    if outgoing := outbox.get(tx, turn):
        prompt = Prompt.model_validate_json(outgoing.body).model_copy(update=changes)
        outbox.amend(tx, turn, body=prompt.model_dump_json())


def head(tx: Tx, queue: OrderQueue) -> QueuedOrder | None:
    """The order to send next, unless the queue is empty or waits for a draft."""
    first = outbox.first_of(tx, _HEAD, queue=queue.id)
    return first if first and first.state == "ready" else None


@cache
def order_types() -> dict[str, type[Order[Any]]]:
    """Every order of the host's API, by name."""
    modules = (import_module(f"{api.__name__}.{each.name}") for each in iter_modules(api.__path__))
    members = (each for module in modules for each in vars(module).values())
    classes = (each for each in members if isinstance(each, type) and issubclass(each, Order))
    return {each.name: each for each in classes if hasattr(each, "name")}
