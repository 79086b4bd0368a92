"""Approvals and questions at the gateway: their codes, their records and their cards."""

import secrets
from dataclasses import replace

from gateway import board, turns
from gateway.model import Request, Turn
from gateway.store.rows import Seen
from gateway.store.tables import codes, requests
from gateway.store.transaction import Tx
from gateway.views.approval import approval_card, reminder_card
from gateway.views.question import question_card
from host_agent.api.events import ApprovalAsked, QuestionsAsked, RequestReminded, RequestSettled

CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none that look alike
CODE_LENGTH = 5


def waiting(tx: Tx, *among: Turn) -> list[Request]:
    ids = [turn.id for turn in among]
    return requests.find(tx, requests.c.turn.in_(ids), requests.c.settled.is_(None))


def ask(tx: Tx, turn: Turn, asked: ApprovalAsked | QuestionsAsked) -> None:
    if not _known(tx, turn, asked.request):
        show(tx, turn, Request(_new_code(tx), turn.id, asked.request, asked))


def remind(tx: Tx, turn: Turn, reminded: RequestReminded) -> None:
    if (request := _known(tx, turn, reminded.request)) and not request.settled:
        to = turns.audience(tx, turn)
        card = reminder_card(to.words, request, reminded.seconds, turns.where(tx, turn))
        board.post(tx, to, card)


def settle(tx: Tx, turn: Turn, settled: RequestSettled) -> None:
    if request := _known(tx, turn, settled.request):
        show(tx, turn, replace(request, settled=settled))


def void(tx: Tx, turn: Turn) -> None:
    """Close the requests that the host will never settle."""
    for request in waiting(tx, turn):
        settle(tx, turn, RequestSettled(request=request.host_id, settlement="void"))


def show(tx: Tx, turn: Turn, request: Request) -> None:
    """Save a request, and bring its cards up to date. Questions come one at a time."""
    requests.save(tx, request)
    to, where, asked = turns.audience(tx, turn), turns.where(tx, turn), request.asked
    if isinstance(asked, ApprovalAsked):
        card, document = approval_card(to.words, request, asked, where)
        board.post(tx, to, card, key=f"request:{request.id}", document=document)
        return
    for index in range(min(len(request.answers) + 1, len(asked.questions))):
        card = question_card(to.words, request, asked, index, where)
        board.post(tx, to, card, key=f"request:{request.id}:{index}")


def _known(tx: Tx, turn: Turn, host_id: str) -> Request | None:
    return requests.first(tx, requests.c.turn == turn.id, requests.c.host_id == host_id)


def _new_code(tx: Tx) -> str:
    while True:
        code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))
        if not codes.get(tx, code):
            return codes.save(tx, Seen(code, tx.now)).id
