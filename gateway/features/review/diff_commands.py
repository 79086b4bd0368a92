"""`/diff` and the Diff button."""

import re
import unicodedata

from gateway import typed
from gateway.calls import Call, command, on_press, reply_to
from gateway.features.review import views
from gateway.features.review.actions import DiffTurn
from gateway.features.review.orders import latest_turn, order_in_line
from gateway.model import RefusalError
from gateway.sessions import handoff
from host_agent.api import review as api

LONGEST_ARGUMENT = 1000
EVERYTHING = ("all", "--all", "-all", "全部")
PATH = re.compile(r"""["'`“‘„«「](?P<quoted>.+?)["'`”’“»」](?![^\s,、;.])|(?P<bare>[^\s,、;]+)""")


@command("diff", "work")
def diff(call: Call, argument: str) -> None:
    if len(argument) > LONGEST_ARGUMENT:
        raise RefusalError("review.diff_too_long", n=LONGEST_ARGUMENT)
    words = list(PATH.finditer(unicodedata.normalize("NFKC", argument)))
    paths = tuple(found["quoted"] or found["bare"] for found in words if found[0] != "--")
    whole = bool(words) and typed.word(words[0]["bare"] or "") in EVERYTHING
    order_in_line(call, api.ShowDiff(whole_session=whole, paths=paths[1:] if whole else paths))


@on_press(DiffTurn)
def diff_turn(call: Call, action: DiffTurn) -> None:
    order_in_line(call, api.ShowDiff(turn=action.turn))


@reply_to(api.ShowDiff)
def show_diff(call: Call, order: api.ShowDiff, diff: api.Diff) -> None:
    session = call.session()
    turn = order.turn or latest_turn(call.tx, session)
    card = views.diff_card(call.words, order, diff, session, turn)
    call.reply(handoff.usable(call.tx, call.person.id, session.id, card), session, file=diff.patch)
