"""How a person's decision or answer reaches the request that waits for it."""

from dataclasses import replace
from typing import Any

from gateway import board, requests, turns, typed
from gateway.calls import Call
from gateway.model import RefusalError, Request
from gateway.store import tables
from gateway.views.approval import outcome
from host_agent.api.events import ApprovalAsked, QuestionsAsked
from host_agent.api.invokes import Decide
from host_agent.api.values import Question

VERDICTS = "y yes ok okay allow approve n no deny 是 好 好的 可以 同意 允许 不 不行 拒绝"


def find(call: Call, code: str, *, to_deny: bool = False) -> Request:
    """The open request with this code, if the caller may decide it."""
    if not (request := tables.requests.get(call.tx, code.upper())):
        raise RefusalError("request.unknown_code", code=code.upper()[:20])
    turn = tables.turns.one(call.tx, request.turn)
    owner = tables.hosts.one(call.tx, turn.host).owner
    vetoes = to_deny and call.person.id in (owner, turn.person)
    if not vetoes and not requests.may_decide(
        call.tx, call.person, call.place, turn, request.asked
    ):
        raise RefusalError("request.not_yours")
    if request.settled:
        raise RefusalError("request.too_late", outcome=outcome(call.words, request.settled))
    return request


def waiting_here(call: Call) -> list[Request]:
    if not (session := call.existing_session()):
        return []
    children = tables.sessions.find(call.tx, tables.sessions.c.parent == session.id)
    ids = [each.id for each in (session, *children)]
    return requests.waiting(call.tx, *turns.unfinished(call.tx, tables.turns.c.session.in_(ids)))


def decide(call: Call, request: Request, **fields: Any) -> None:
    """`fields` are those of `Decide`."""
    session = tables.sessions.one(call.tx, tables.turns.one(call.tx, request.turn).session)
    places = dict(request.decided_in) | {call.person.id: call.place}
    tables.requests.save(call.tx, replace(request, decided_in=tuple(places.items())))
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
        turn = tables.turns.one(call.tx, request.turn)
        seen = board.was_seen(
            call.tx, requests.card_key(request, len(request.answers)), call.sent_at
        )
        if (question := open_question(request)) and turn.person == call.person.id and seen:
            picked = typed.numbers(text, len(question.choices))
            if len(picked) > 1 and not question.multiple:
                raise RefusalError("request.only_one")
            answer(call, request, *([question.choices[n].label for n in picked] or [text]))
            return True
    return False


def refuse_bare_verdict(call: Call, text: str) -> None:
    """As a prompt, a "yes" would queue behind the very turn that waits for it."""
    if typed.word(text) in VERDICTS.split():
        for request in waiting_here(call):
            if isinstance(request.asked, ApprovalAsked):
                raise RefusalError("request.use_the_card", code=request.id)
