"""Who may settle a request, and when enough of them have."""

import time

from host_agent.api.events import ApprovalGiven, RequestSettled, Settlement
from host_agent.api.invokes import Decide
from host_agent.errors import ProblemError
from host_agent.link import guest_grants
from host_agent.store import grants, requests, sessions, turns
from host_agent.store.requests import RequestRecord
from host_agent.store.transaction import Transaction
from host_agent.workstation.rights import Rights


def decide(rights: Rights, tx: Transaction, order: Decide) -> None:
    request, person = requests.find(tx, order.request), order.actor.person
    if request is None or request.session != order.session:
        raise ProblemError("unknown_request")
    turn = turns.find(tx, request.turn)
    # The owner and the requester can always say no, and a question is put to them.
    concerned = person in (rights.owner, turn and turn.person)
    project = sessions.get(tx, order.session).project
    may_approve = rights.may(tx, order.actor, "approve", project)
    counts = [quorum.counts(person, may_approve=may_approve) for quorum in request.quorums]
    if not (any(counts) or (concerned and (order.verdict == "deny" or request.questions))):
        raise ProblemError("not_an_approver")
    if request.settlement:
        by = request.settled_by or ""
        raise ProblemError("already_settled", settlement=request.settlement, by=by)
    if time.time() >= request.expires_at:  # the machine has just woken, and its timers lag
        raise ProblemError("already_settled", settlement="timed_out", by="")
    settlement, by = _settlement(request, order), person
    for_project = order.for_project and settlement == "always"
    if for_project and person != rights.owner:
        raise ProblemError("project_rules_owner", owner=rights.owner)
    if settlement in ("allowed", "always"):
        given = _count(tx, request, person, counts)
        if any(len(names) < q.count for q, names in zip(request.quorums, given, strict=True)):
            tx.append(request.session, request.turn, ApprovalGiven(request=request.id, given=given))
            return
        by = ", ".join(dict.fromkeys(name for names in given for name in names))
    # A host is connected to many times, so a plain Allow of one lasts for the session too.
    lasts = settlement == "always" or (settlement == "allowed" and request.rule.startswith("net "))
    for rule in request.rule.splitlines() if lasts else ():
        if for_project:
            grants.keep(tx, rights.offer.project_key(project), rule)
        else:
            guest_grants.grant(rights, tx, request.session, order.actor, rule)
    settled = RequestSettled(
        request=request.id,
        settlement=settlement,
        by=by,
        reason=order.reason,
        answers=order.answers,
        for_project=for_project,
    )
    requests.settle(tx, settled)


def _count(
    tx: Transaction, request: RequestRecord, person: str, counts: list[bool]
) -> tuple[tuple[str, ...], ...]:
    before = request.given or ((),) * len(counts)
    if any(person in names for names in before):
        raise ProblemError("already_counted")
    given = tuple(
        (*names, person) if yes else names for names, yes in zip(before, counts, strict=True)
    )
    requests.note_approvals(tx, request.id, given)
    return given


def _settlement(request: RequestRecord, order: Decide) -> Settlement:
    if order.verdict == "deny":
        return "denied"
    if request.questions:
        if order.verdict != "answer" or len(order.answers) != request.questions:
            raise ProblemError("needs_answers")
        return "answered"
    if order.verdict == "allow":
        return "allowed"
    if order.verdict == "always" and request.rule:
        return "always"
    raise ProblemError("needs_verdict")
