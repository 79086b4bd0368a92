"""How a person's decision or answer reaches the request that waits for it."""

from channels.protocol import Message
from gateway import typed
from gateway.calls import Call
from gateway.model import RefusalError, Request
from gateway.sessions import batches, requests, turns
from gateway.store import tables
from gateway.views.approval import fate
from host_agent.api.events import ApprovalAsked
from host_agent.api.invokes import Decide, Verdict
from host_agent.api.values import Question


def find(call: Call, code: str, *, to_deny: bool = False) -> Request:
    """The open request with this code, if the caller may decide it."""
    if not (request := tables.requests.get(call.tx, code.upper())):
        raise RefusalError("request.unknown_code", code=code.upper()[:20])
    turn = tables.turns.one(call.tx, request.turn)
    owner = tables.hosts.one(call.tx, turn.host).owner
    vetoes = to_deny and call.person.id in (owner, turn.person)
    if not (vetoes or requests.may_decide(call.tx, call.person, call.place, turn, request.asked)):
        raise RefusalError("request.not_yours")
    if request.settled:
        raise RefusalError("request.too_late", outcome=fate(call.words, request, request.settled))
    return request


def waiting_here(call: Call) -> list[Request]:
    session = call.existing_session()
    unfinished = turns.unfinished_in_task(call.tx, session.id) if session else []
    return requests.waiting(call.tx, *unfinished)


def replied_to(call: Call) -> Request | None:
    return tables.requests.get(call.tx, call.replied.request) if call.replied else None


def decide(
    call: Call, request: Request, verdict: Verdict, reason: str = "", *, for_project: bool = False
) -> None:
    """Send a decision to the workstation, which settles the request."""
    session = tables.sessions.one(call.tx, tables.turns.one(call.tx, request.turn).session)
    host = call.host(session)
    if for_project and host.owner != call.person.id:
        raise RefusalError("problem.project_rules_owner", owner=host.owner)
    if for_project and not (host.offer and host.offer.keeps_rules):
        raise RefusalError("request.cannot_keep")
    tables.requests.save(call.tx, request.decided_by(call.person.id, call.place))
    order = Decide(
        request=request.remote_id,
        verdict=verdict,
        for_project=for_project,
        reason=reason,
        answers=request.answers if verdict == "answer" else (),
    )
    call.order(order, session)


def answer(call: Call, request: Request, *said: str) -> None:
    """Answer the open question. After the last one, the agent hears them all."""
    update(call, request := request.answer(said))
    if not request.open_question:
        decide(call, request, "answer")


def update(call: Call, request: Request) -> None:
    requests.show(call.tx, tables.turns.one(call.tx, request.turn), request)


def question_for(call: Call, written: Message) -> tuple[Request, Question] | None:
    """The open question that a message answers: one that its sender had seen."""
    replied = replied_to(call)
    for request in sorted(waiting_here(call), key=lambda each: each != replied):
        mine = tables.turns.one(call.tx, request.turn).person == call.person.id
        seen = call.had_seen(batches.card_key(request, len(request.answers)), written)
        if (question := request.open_question) and mine and seen:
            return request, question
    return None


def is_a_choice(call: Call, written: Message, text: str) -> bool:
    asked = question_for(call, written)
    return bool(asked and typed.choose(text, [choice.label for choice in asked[1].choices]))


def answer_in_words(call: Call, written: Message, text: str) -> bool:
    """Take a message as the answer, with what is ticked, if the agent is waiting for one."""
    if not (asked := question_for(call, written)):
        return False
    request, question = asked
    picked = typed.numbers(text, len(question.choices))
    if len(picked) > 1 and not question.multiple:
        raise RefusalError("request.only_one")
    labels = [question.choices[n].label for n in sorted({*request.ticked, *picked})]
    answer(call, request, *labels, *([] if picked or text in labels else [text]))
    return True


def refuse_bare_verdict(call: Call, text: str) -> None:
    """Point a "yes" to the waiting approval. As a prompt it would queue behind that very turn."""
    if typed.is_yes_or_no(text):
        _point_to_card(waiting_here(call))


def refuse_verdict_in_reply(call: Call, text: str) -> None:
    """The same for a reply to its card, which may come from an approver outside the session."""
    if typed.is_yes_or_no(text) and (replied := replied_to(call)):
        _point_to_card([replied])


def _point_to_card(waiting: list[Request]) -> None:
    for request in waiting:
        if isinstance(request.asked, ApprovalAsked) and not request.settled:
            raise RefusalError("request.use_the_card", code=request.id)
