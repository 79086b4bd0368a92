"""Sends review's orders, and finds the turns that they name."""

from typing import Any

from gateway.calls import Call
from gateway.model import Session
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api.invokes import Order


def order_in_line(call: Call, order: Order[Any]) -> None:
    session = call.require_session("problem.no_changes")
    # In line, so that a prompt sent right after an undo finds the files restored.
    call.order(order, session, in_line=True)


def latest_turn(tx: Tx, session: Session) -> str:
    """The id of the last turn that has started in the session, if any has."""
    return next(reversed(started_turns(tx, session)), "")


def started_turns(tx: Tx, session: Session) -> list[str]:
    column = tables.turns.c
    started = column.session == session.id, column.started_at.is_not(None)
    return [turn.id for turn in tables.turns.find(tx, *started, by=(column.started_at,))]
