"""Approvals and questions at the gateway: their codes, their records and their cards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Person, Place, Request, Session, Turn, new_code
from gateway.people import access, audit, people
from gateway.sessions import batches, sessions, turns
from gateway.sessions.batches import card_key
from gateway.store import tables
from gateway.store.rows import Seen
from gateway.store.tables import codes, requests
from gateway.store.transaction import Tx
from gateway.views import speech
from gateway.views.approval import Viewpoint, approval_card, reminder_card
from gateway.views.batch import Item, batch_card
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
    if not among:
        return []
    if len(among) == 1:
        return [each for each in requests.having(tx, turn=among[0].id) if not each.settled]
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
        show(tx, turn, batches.joined(tx, turn, request))


def remind(tx: Tx, turn: Turn, reminded: RequestReminded) -> None:
    """Once for a card, however many requests are on it."""
    if (request := _known(tx, turn, reminded.request)) and not request.settled:
        still_open = [each for each in batches.members(tx, request) if not each.settled]
        for number, person, to in _audiences(tx, turn, request):
            key = batches.reminder_key(request, number)
            owed = [each.id for each in still_open if not _has_approved(person, to, each)]
            if owed and not tables.desired_cards.get(tx, key):
                where = turns.where(tx, turn, person, to.place)
                card = reminder_card(to.words, owed, reminded.seconds, where)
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
        _show_approval(tx, turn, request, asked)
        return
    to = turns.audience(tx, turn)
    for index in range(min(len(request.answers) + 1, len(asked.questions))):
        card = question_card(to.words, request, asked, index, turns.where(tx, turn))
        card = card if index else speech.prefaced(card, asked.said)
        desired.post(tx, to, turns.labelled(tx, to.words, turn, card), key=card_key(request, index))


def split(tx: Tx, request: Request) -> None:
    """Give each open request on this one's card a card to itself. The first keeps the old one."""
    first, *others = (each for each in batches.members(tx, request) if not each.settled)
    if not others:
        return
    moved = [requests.save(tx, replace(each, batch="", late=False)) for each in others]
    for number, _, to in _audiences(tx, tables.turns.one(tx, first.turn), first):
        if not to.place.edits:
            desired.forget(tx, card_key(first, number))
    for each in (first, *moved):
        show(tx, tables.turns.one(tx, each.turn), each)


def ask_anew(tx: Tx, left: Sequence[Request]) -> None:
    """Move what a tap did not cover to a new card, since whoever tapped may be about to leave."""
    first = requests.save(tx, replace(left[0], batch="", late=False))
    for each in left[1:]:
        requests.save(tx, replace(each, batch=first.id, late=False))
    for each in (requests.one(tx, left[0].batch), first):
        show(tx, tables.turns.one(tx, each.turn), each)


def _show_approval(tx: Tx, turn: Turn, request: Request, asked: ApprovalAsked) -> None:
    session, host = tables.sessions.one(tx, turn.session), tables.hosts.one(tx, turn.host)
    items = [
        Item(each, each.asked, _session_of(tx, each).label)
        for each in batches.members(tx, request)
        if isinstance(each.asked, ApprovalAsked)
    ]
    # The footer of a shared card names the task, and each request its own worker.
    about = replace(turn, session=sessions.task_of(tx, session).id) if items[1:] else turn
    requester = tables.people.one(tx, turn.person)
    approvers = [name for name, _ in request.copies]
    if may_decide(tx, requester, turn.place, turn, asked):
        approvers.append(requester.id)
    for number, person, to in _audiences(tx, turn, request):
        viewpoint = Viewpoint(
            where=turns.where(tx, about, person, to.place),
            requester=turn.person if number else "",
            label=session.label,
            decides=not to.place.direct or may_decide(tx, person, to.place, turn, asked),
            approvers=approvers,
            keeps=bool(person.id == host.owner and host.offer and host.offer.keeps_rules),
        )
        if items[1:]:
            card, document = batch_card(to.words, items, viewpoint), None
        else:
            own = filter(None, (hooks.approval_subject(to.words, request) for hooks in tx.hooks))
            card, document = approval_card(to.words, request, asked, viewpoint, next(own, None))
            card = speech.prefaced(card, asked.said)
        card, key = turns.labelled(tx, to.words, turn, card), card_key(request, number)
        delay = batches.GATHERING if to.place.edits else batches.GATHERING_UNEDITED
        desired.post(tx, to, card, key=key, delay=delay, document=document)


def _session_of(tx: Tx, request: Request) -> Session:
    return tables.sessions.one(tx, tables.turns.one(tx, request.turn).session)


def _has_approved(person: Person, to: Audience, request: Request) -> bool:
    return to.place.direct and person.id in _approvers(request.given)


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
