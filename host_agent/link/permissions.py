"""Lists the rules that hold in a session, and removes those that Always granted."""

from host_agent.api.permissions import ListRules, RemoveRules, RuleList
from host_agent.errors import ProblemError
from host_agent.link import guest_grants
from host_agent.policy.keyboard import straighten
from host_agent.store import grants, sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.offer import Offer
from host_agent.workstation.rights import Rights


async def list_rules(store: Store, offer: Offer, order: ListRules) -> RuleList:
    listed = await store.run(_rules, offer, order)
    return RuleList.model_validate(store.redactor.value(listed.model_dump()))


def remove(store: Store, rights: Rights, tx: Transaction, order: RemoveRules) -> None:
    offer = rights.offer
    session, listed = _session(tx, offer, order), _rules(tx, offer, order)

    def named(rules: tuple[str, ...]) -> list[str]:
        if order.rule is None:
            return list(rules)
        shown = {rule: store.redactor.text(rule) for rule in rules}
        exact = [rule for rule in rules if shown[rule] == order.rule]
        return exact or [rule for rule in rules if _loose(shown[rule]) == _loose(order.rule)]

    of_project, of_session = named(listed.project), named(listed.session)
    if of_project and order.actor.person != rights.owner:
        raise ProblemError("project_rules_owner", owner=rights.owner)
    if not (of_project or of_session):
        in_file = order.rule and named(
            (*listed.allow, *listed.ask, *listed.deny, *listed.approvals)
        )
        raise ProblemError("rule_in_settings" if in_file else "unknown_rule")
    for rule in of_project:
        grants.remove(tx, offer.project_key(session.project), rule)
    for each in _with_workers(tx, session):
        for rule in set(of_session) & set(each.always):
            guest_grants.revoke(tx, each.id, rule)


def _rules(tx: Transaction, offer: Offer, order: ListRules | RemoveRules) -> RuleList:
    session = _session(tx, offer, order)
    offer.check_project(session.project)
    project = offer.settings.projects[session.project]
    granted = (rule for each in _with_workers(tx, session) for rule in each.always)
    return RuleList(
        project=offer.kept_rules(tx, session.project),
        session=tuple(dict.fromkeys(granted)),
        allow=project.allow,
        ask=project.ask,
        deny=project.deny,
        approvals=tuple(rule for each in project.approvals for rule in each.match),
    )


def _session(tx: Transaction, offer: Offer, order: ListRules | RemoveRules) -> SessionRecord:
    return sessions.find(tx, order.session) or offer.new_session(order.session, order.setup)


def _with_workers(tx: Transaction, session: SessionRecord) -> list[SessionRecord]:
    return [session, *sessions.every(tx, sessions.records.c.parent == session.id)]


def _loose(rule: str) -> list[str]:
    """Without what people leave out or keyboards change: the `$`, spaces and letter case."""
    return straighten(rule).strip("`").removeprefix("$").casefold().split()
