"""The workstation's agreement to an edit or a recall."""

from gateway.calls import Call, amendments, reply_to
from gateway.store import tables
from host_agent.api.invokes import Receipt, Reword, Stop


@reply_to(Reword)
def reworded(call: Call, order: Reword, _receipt: Receipt) -> None:
    amendments.confirm_edit(call, tables.turns.one(call.tx, order.turn), order.text)


@reply_to(Stop)
def recalled(call: Call, order: Stop, _receipt: Receipt) -> None:
    if order.only_queued:
        for turn in tables.turns.find(call.tx, tables.turns.c.id.in_(order.turns)):
            amendments.confirm_recall(call, turn)
