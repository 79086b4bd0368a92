"""Faults to patch into the product's processes, to show that the checker catches them."""

import asyncio
import itertools
import uuid
from dataclasses import replace

from gateway.delivery import messages
from gateway.delivery.loop import Delivery
from gateway.delivery.steps import Send
from gateway.features.schedules import runs
from gateway.links import sync
from gateway.links.fleet import Fleet
from gateway.sessions import outbox
from gateway.store import tables
from host_agent.features.teams.messaging import Messaging
from host_agent.link import orders
from host_agent.sessions import gate, session
from host_agent.store import progress, receipts, turns


def inbox_forgets_repeats() -> None:
    messages.key = lambda place, event: uuid.uuid4().hex


def outbox_reorders() -> None:
    def newest(tx, queue):
        c = tables.outbox.c
        return tables.outbox.first(tx, c.queue == queue.id, c.state == "ready", by=(-c.position,))

    outbox.head = newest


def delivery_drops_results() -> None:
    call, results = Delivery._call, itertools.count(1)

    async def lossy(self, desired_card, step, to):
        if isinstance(step, Send) and desired_card.card.kind == "result" and next(results) % 5 == 0:
            return "0"
        return await call(self, desired_card, step, to)

    Delivery._call = lossy


def delivery_sends_twice() -> None:
    call, results = Delivery._call, itertools.count(1)

    async def stammering(self, desired_card, step, to):
        if isinstance(step, Send) and desired_card.card.kind == "result" and next(results) % 5 == 0:
            await call(self, desired_card, step, to)
        return await call(self, desired_card, step, to)

    Delivery._call = stammering


def host_forgets_keys() -> None:
    """Keys are a second defence, so the first goes too: reading the journal before resending."""
    prompt, catch_up, lines = orders.prompt, Fleet._catch_up, []

    async def belatedly(self, line, cursor):
        if line in lines:
            return await catch_up(self, line, cursor)
        lines.append(line)
        asyncio.get_running_loop().call_later(
            0.5, lambda: self._growth[line.host].hear(urgent=True)
        )
        return cursor

    def anew(rights, awake, tx, order):
        if turns.find(tx, order.key):
            order = order.model_copy(update={"key": uuid.uuid4().hex})
        prompt(rights, awake, tx, order)

    receipts.once = lambda tx, key, effect: effect(tx).model_dump_json().encode()
    orders.prompt, Fleet._catch_up = anew, belatedly
    sync.end_forgotten = lambda tx, expected: None


def host_replays_turns() -> None:
    recover = session.recover

    def replay(tx, hooks, carried):
        for turn in turns.unfinished(tx):
            if turn.state == "running":
                turns.add(tx, turn.model_copy(update={"id": uuid.uuid4().hex, "state": "queued"}))
        return recover(tx, hooks, carried)

    session.recover = replay


def host_starts_turns_over() -> None:
    progress.begin = lambda tx, turn: None


def gate_never_asks() -> None:
    async def permit(self, action):
        return None

    gate.Gate.permit = permit


def gate_ignores_denials() -> None:
    gate._denial = lambda settled: None


def schedule_runs_again() -> None:
    handle = runs._handle

    def twice(call, job):
        handle(call, job)
        runs._start(replace(call, origin=""), job, silent=False)

    runs._handle = twice


def team_drops_reports() -> None:
    Messaging.wake_lead = lambda *_: None


PLANTS = {
    plant.__name__.replace("_", "-"): plant
    for plant in (
        inbox_forgets_repeats,
        outbox_reorders,
        delivery_drops_results,
        delivery_sends_twice,
        host_forgets_keys,
        host_replays_turns,
        host_starts_turns_over,
        gate_never_asks,
        gate_ignores_denials,
        schedule_runs_again,
        team_drops_reports,
    )
}
