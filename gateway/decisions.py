"""How a person's decision or answer reaches the request that waits for it."""

from dataclasses import replace
from typing import Any

from gateway import access, requests, turns, typed
from gateway.calls import Call
from gateway.model import RefusalError, Request
from gateway.store import tables
from gateway.views.approval import outcome
from host_agent.api.events import QuestionsAsked
from host_agent.api.invokes import Decide
from host_agent.api.values import Question


def find(call: Call, code: str) -> Request:
    """The open request with this code, if the caller may decide it."""
    if not (request := tables.requests.get(call.tx, code.upper())):
        raise RefusalError("request.unknown_code", code=code.upper()[:20])
    turn = tables.turns.one(call.tx, request.turn)
    access.require_use(call.tx, call.person, tables.sessions.one(call.tx, turn.session))
    if request.settled:
        raise RefusalError("request.too_late", outcome=outcome(call.words, request.settled))
    return request


def waiting_here(call: Call) -> list[Request]:
    if not (session := call.existing_session()):
        return []
    running = turns.unfinished(call.tx, tables.turns.c.session == session.id)
    return requests.waiting(call.tx, *running)


def decide(call: Call, request: Request, **fields: Any) -> None:
    """`fields` are those of `Decide`."""
    session = tables.sessions.one(call.tx, tables.turns.one(call.tx, request.turn).session)
    call.order(Decide, session, request=request.host_id, **fields)


def open_question(request: Request) -> Question | None:
    if isinstance(request.asked, QuestionsAsked):
        return next(iter(request.asked.questions[len(request.answers) :]), None)
    return None


def answer(call: Call, request: Request, *said: str) -> None:
    """Answer the open question. After the last one, the agent hears them all."""
    request = update(call, replace(request, answers=(*request.answers, said), ticked=()))
    if not open_question(request):
        decide(call, request, verdict="answer", answers=request.answers)


def update(call: Call, request: Request) -> Request:
    requests.show(call.tx, tables.turns.one(call.tx, request.turn), request)
    return request


def answer_in_words(call: Call, text: str) -> bool:
    """Take a message as the answer, if the agent is waiting for one."""
    for request in waiting_here(call):
        if question := open_question(request):
            picked = typed.numbers(text, len(question.choices))
            if len(picked) > 1 and not question.multiple:
                raise RefusalError("request.only_one")
            answer(call, request, *([question.choices[n].label for n in picked] or [text]))
            return True
    return False
