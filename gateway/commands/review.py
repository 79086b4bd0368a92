"""`/diff` and `/undo`."""

from typing import Any

from gateway.calls import Call, command, reply_to
from gateway.model import RefusalError
from gateway.views import review as views
from host_agent.api import review as api
from host_agent.api.invokes import Order


@command("diff", "work")
def diff(call: Call, _argument: str) -> None:
    order_in_line(call, api.ShowDiff)


@command("diff_of", None)
def diff_of(call: Call, turn_id: str) -> None:
    order_in_line(call, api.ShowDiff, turn=turn_id)


@command("undo", "work")
def undo(call: Call, argument: str) -> None:
    if argument:  # they may mean one file, or several turns
        raise RefusalError("review.undo_usage")
    order_in_line(call, api.Undo)


@command("undo_anyway", None)
def undo_anyway(call: Call, turn_id: str) -> None:
    order_in_line(call, api.Undo, confirms=turn_id)


@reply_to(api.ShowDiff)
def show_diff(call: Call, _order: api.ShowDiff, diff: api.Diff) -> None:
    session = call.session()
    call.reply(views.diff_card(call.words, diff, session), session, file=diff.patch)


@reply_to(api.Undo)
def undone(call: Call, _order: api.Undo, reply: api.Undone) -> None:
    call.reply(views.undone_card(call.words, reply), call.session())


def order_in_line(call: Call, kind: type[Order[Any]], **fields: str) -> None:
    session = call.require_session("problem.no_changes")
    # In line, so that a prompt sent right after an undo finds the files restored.
    call.order(kind, session, in_line=True, **fields)
