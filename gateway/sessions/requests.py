"""Approvals and questions at the gateway: their codes, their records and their cards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Person, Place, Request, Turn, new_code, new_id
from gateway.people import access, audit, people
from gateway.sessions import turns
from gateway.store import tables
from gateway.store.rows import Seen
from gateway.store.tables import codes, requests
from gateway.store.transaction import Tx
from gateway.views import speech
from gateway.views.approval import Viewpoint, approval_card, reminder_card
from gateway.views.question import question_card
from host_agent.api.events import (
    ApprovalAsked,
    ApprovalGiven,
    QuestionsAsked,
    RequestReminded,
    RequestSettled,
)
from host_agent.api.values import Quorum

CODE_LENGTH = 5
AUDITED = {  # what the audit calls each settlement
    "allowed": "approved",
    "always": "approved",
    "denied": "denied",
    "answered": "answered",
    "timed_out": "timed_out",
}

Asked = ApprovalAsked | QuestionsAsked


def waiting(tx: Tx, *among: Turn) -> list[Request]:
    ids = [turn.id for turn in among]
    return requests.find(tx, requests.c.turn.in_(ids), requests.c.settled.is_(None))


def may_decide(tx: Tx, person: Person, place: Place, turn: Turn, asked: Asked) -> bool:
    """Whether this person's yes would count. A question is for its requester and the owner."""
    session = tables.sessions.one(tx, turn.session)
    if isinstance(asked, QuestionsAsked):
        return person.id in (turn.person, tables.hosts.one(tx, turn.host).owner)
    may_approve = access.may(tx, person, place, session, "approve")
    counted = (quorum.counts(person.id, may_approve=may_approve) for quorum in asked.quorums)
    return access.has_role(person, "member") and any(counted)


def ask(tx: Tx, turn: Turn, asked: Asked) -> None:
    if not _known(tx, turn, asked.request):
        copies = tuple(_others_to_ask(tx, turn, asked))
        request = Request(_new_code(tx), turn.id, asked.request, asked, copies=copies)
        for _, person, to in _audiences(tx, turn, request):
            where = turns.where(tx, turn, person, to.place)
            if preface := speech.preface_card(to.words, asked.said, where):
                desired.post(tx, to, preface[0], document=preface[1])
        show(tx, turn, request)


def remind(tx: Tx, turn: Turn, reminded: RequestReminded) -> None:
    if (request := _known(tx, turn, reminded.request)) and not request.settled:
        for _, person, to in _audiences(tx, turn, request):
            if not to.place.direct or person.id not in _approvers(request.given):
                where = turns.where(tx, turn, person, to.place)
                card = reminder_card(to.words, request, reminded.seconds, where)
                key = f"request:{request.id}:{new_id()}"
                desired.post(tx, to, turns.labelled(tx, to.words, turn, card), key=key)


def add_approval(tx: Tx, turn: Turn, approval: ApprovalGiven) -> None:
    if request := _known(tx, turn, approval.request):
        _record(tx, turn, request, "approved", _approvers(approval.given))
        show(tx, turn, replace(request, given=approval.given))


def settle(tx: Tx, turn: Turn, settled: RequestSettled) -> None:
    if (request := _known(tx, turn, settled.request)) and not request.settled:
        if action := AUDITED.get(settled.settlement):
            _record(tx, turn, request, action, set((settled.by or turn.person).split(", ")))
        show(tx, turn, request.settle(settled))


def void(tx: Tx, turn: Turn) -> None:
    """Close the requests that the host will never settle."""
    forgotten = turn.created_at < float(tables.notes.read(tx, "restored_at") or 0)
    for request in waiting(tx, turn):
        requests.amend(tx, request.id, in_doubt=forgotten or bool(request.decided_in))
        settle(tx, turn, RequestSettled(request=request.remote_id, settlement="void"))


def show(tx: Tx, turn: Turn, request: Request) -> None:
    """Save a request, and bring its cards up to date. Questions come one at a time."""
    requests.save(tx, request)
    asked = request.asked
    if isinstance(asked, ApprovalAsked):
        label = tables.sessions.one(tx, turn.session).label
        requester = tables.people.one(tx, turn.person)
        approvers = [name for name, _ in request.copies]
        if may_decide(tx, requester, turn.place, turn, asked):
            approvers.append(requester.id)
        for number, person, to in _audiences(tx, turn, request):
            decides = not to.place.direct or may_decide(tx, person, to.place, turn, asked)
            where = turns.where(tx, turn, person, to.place)
            viewpoint = Viewpoint(where, turn.person if number else "", label, decides, approvers)
            own = filter(None, (hooks.approval_subject(to.words, request) for hooks in tx.hooks))
            card, document = approval_card(to.words, request, asked, viewpoint, next(own, None))
            card = turns.labelled(tx, to.words, turn, speech.prefaced(card, asked.said))
            desired.post(tx, to, card, key=card_key(request, number), document=document)
        return
    to = turns.audience(tx, turn)
    for index in range(min(len(request.answers) + 1, len(asked.questions))):
        card = question_card(to.words, request, asked, index, turns.where(tx, turn))
        card = card if index else speech.prefaced(card, asked.said)
        desired.post(tx, to, turns.labelled(tx, to.words, turn, card), key=card_key(request, index))


def card_key(request: Request, number: int) -> str:
    """The key of one copy of an approval, or of one question."""
    return f"request:{request.id}:{number}"


def _others_to_ask(tx: Tx, turn: Turn, asked: Asked) -> Iterator[tuple[str, Place]]:
    """The others whose yes would count, unless the requester's own is enough."""
    if isinstance(asked, QuestionsAsked):
        return
    requester = tables.people.one(tx, turn.person)

    def meets_alone(quorum: Quorum) -> bool:
        only_that = asked.model_copy(update={"quorums": [quorum]})
        return quorum.count == 1 and may_decide(tx, requester, turn.place, turn, only_that)

    if all(map(meets_alone, asked.quorums)):
        return
    for person in people.everyone(tx):
        home = person.home
        if home and person.id != requester.id and may_decide(tx, person, home, turn, asked):
            yield person.id, home


def _audiences(tx: Tx, turn: Turn, request: Request) -> Iterator[tuple[int, Person, Audience]]:
    for number, (name, place) in enumerate(((turn.person, turn.place), *request.copies)):
        person = tables.people.one(tx, name)
        if not (person.removed and place.direct):
            yield number, person, Audience.of(person, place, turn.session)


def _approvers(given: Sequence[Sequence[str]]) -> set[str]:
    return {name for names in given for name in names}


def _record(tx: Tx, turn: Turn, request: Request, action: str, by: set[str]) -> None:
    session, asked = tables.sessions.one(tx, turn.session), request.asked
    what = asked.action.detail or asked.action.target if isinstance(asked, ApprovalAsked) else ""
    for name in sorted(by - (_approvers(request.given) if action == "approved" else set())):
        place = dict(request.decided_in).get(name, turn.place)
        audit.record(tx, name, place, action, f"{request.id} {what}".strip(), session)


def _known(tx: Tx, turn: Turn, remote_id: str) -> Request | None:
    return requests.first(tx, requests.c.turn == turn.id, requests.c.remote_id == remote_id)


def _new_code(tx: Tx) -> str:
    while True:
        code = new_code(CODE_LENGTH)
        if not codes.get(tx, code):
            return codes.save(tx, Seen(code, tx.now)).id
