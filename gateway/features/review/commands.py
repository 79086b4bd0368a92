"""`/diff` and `/undo`."""

import re
import unicodedata
from typing import Any

from gateway import typed
from gateway.calls import Call, command, reply_to
from gateway.commands.handoff import ask_owner_to_undo, report_undo
from gateway.features.review import views
from gateway.model import RefusalError
from gateway.sessions import handoff
from host_agent.api import review as api
from host_agent.api.invokes import Order

LONGEST_ARGUMENT = 1000
EVERYTHING = ("all", "--all", "-all", "全部")
PATH = re.compile(r"""["'`“‘„«「](?P<quoted>.+?)["'`”’“»」](?![^\s,、;.])|(?P<bare>[^\s,、;]+)""")


@command("diff", "work")
def diff(call: Call, argument: str) -> None:
    if len(argument) > LONGEST_ARGUMENT:
        raise RefusalError("review.diff_too_long", n=LONGEST_ARGUMENT)
    words = list(PATH.finditer(unicodedata.normalize("NFKC", argument)))
    paths = [found["quoted"] or found["bare"] for found in words if found[0] != "--"]
    whole = bool(words) and typed.word(words[0]["bare"] or "") in EVERYTHING
    order_in_line(call, api.ShowDiff, whole_session=whole, paths=paths[1:] if whole else paths)


@command("diff_of", None)
def diff_of(call: Call, turn_id: str) -> None:
    order_in_line(call, api.ShowDiff, turn=turn_id)


@command("undo", "work")
def undo(call: Call, argument: str) -> None:
    if argument:  # they may mean one file, or several turns
        raise RefusalError("review.undo_usage")
    if not ask_owner_to_undo(call):
        order_in_line(call, api.Undo)


@command("undo_of", None)
def undo_of(call: Call, turn_id: str) -> None:
    if not ask_owner_to_undo(call, turn_id):
        order_in_line(call, api.Undo, confirms=turn_id, scope="ask")


@command("undo_certain", None)
def undo_certain(call: Call, turn_id: str) -> None:
    order_in_line(call, api.Undo, confirms=turn_id, scope="certain")


@command("undo_anyway", None)
def undo_anyway(call: Call, turn_id: str) -> None:
    order_in_line(call, api.Undo, confirms=turn_id)


@command("redo_of", None)
def redo_of(call: Call, turn_id: str) -> None:
    order_in_line(call, api.Redo, turn=turn_id)


@reply_to(api.ShowDiff)
def show_diff(call: Call, order: api.ShowDiff, diff: api.Diff) -> None:
    session = call.session()
    card = views.diff_card(call.words, order, diff, session)
    call.reply(handoff.usable(call.tx, call.person.id, session.id, card), session, file=diff.patch)


@reply_to(api.Undo)
def undone(call: Call, _order: api.Undo, reply: api.Undone) -> None:
    call.reply(views.undone_card(call.words, reply), call.session())
    if not reply.doubtful_turn:
        report_undo(call, reply.turn)


@reply_to(api.Redo)
def redone(call: Call, order: api.Redo, reply: api.Redone) -> None:
    call.reply(views.redone_card(call.words, order.turn, reply), call.session())


def order_in_line(call: Call, kind: type[Order[Any]], **fields: object) -> None:
    session = call.require_session("problem.no_changes")
    # In line, so that a prompt sent right after an undo finds the files restored.
    call.order(kind, session, in_line=True, **fields)
