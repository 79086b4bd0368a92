"""Which workstations belong to this gateway, and the invites by which they join."""

from dataclasses import dataclass, replace

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Host, OpenInvite, Place
from gateway.people import audit
from gateway.store.tables import PAIRED, hosts, invites, people
from gateway.store.transaction import Tx
from gateway.views.phrases import notice, shorten
from host_agent.api.values import Introduction, Welcome, Workstation
from relay.errors import ErrorCode, LinkError
from relay.gateway_client import Applicant, Member, Roster
from relay.identity import Peer
from relay.invite import Invite

INVITE_SECONDS = 600
MOST_INVITES = 5  # open at once, for one person


@dataclass(frozen=True)
class RosterChanged:
    """The signal that the relay must be told."""


@dataclass(frozen=True)
class PresenceChanged:
    """The signal that a workstation has come or gone."""


def current(tx: Tx) -> Roster:
    paired = hosts.find(tx, PAIRED)
    members = (Member(Peer(host.certificate), host.credential_hash) for host in paired)
    open_invites = invites.find(tx, invites.c.expires_at > tx.now)
    return Roster(tuple(members), tuple(each.ticket_hash for each in open_invites))


def invite(tx: Tx, url: str, gateway: Peer, owner: str, report_to: Place | None) -> Invite:
    theirs = invites.find(tx, invites.c.owner == owner, by=(invites.c.expires_at.desc(),))
    invites.delete(tx, invites.c.id.in_([each.id for each in theirs[MOST_INVITES - 1 :]]))
    new = Invite.new(url, gateway)
    expires_at = tx.now + INVITE_SECONDS
    invites.save(tx, OpenInvite(new.secret_hash, new.ticket_hash, owner, expires_at, report_to))
    tx.wake(RosterChanged())
    return new


def admit(tx: Tx, applicant: Applicant) -> Welcome:
    """Spend an invite."""
    spent = invites.get(tx, applicant.secret_hash)
    if not spent or spent.expires_at <= tx.now:
        why = "This invite was already used or has expired. Send /pair to the bot for a new one."
        raise LinkError(ErrorCode.NOT_ALLOWED, why)
    peer, credential = applicant.member.peer, applicant.member.credential_hash
    introduced = Introduction.model_validate_json(applicant.body).name
    known = hosts.get(tx, peer.id)
    if known and known.owner != spent.owner and spent.place:
        why = f"This workstation serves {known.owner}. To serve someone else, use another data_dir."
        raise LinkError(ErrorCode.NOT_ALLOWED, why)
    invites.delete(tx, invites.c.id == spent.id)
    host = known or Host(peer.id, "", spent.owner, peer.certificate, credential, tx.now)
    host = replace(host.confirm(), owner=spent.owner, credential_hash=credential)
    # A name given in chat stays, unless the workstation now calls itself something else.
    if not (host.offer and host.offer.name == introduced):
        host = replace(host, name=_unused_name(tx, host, introduced))
    hosts.save(tx, host := replace(host, local=spent.place is None))
    if not known or spent.place:
        audit.record(tx, spent.owner, spent.place, "paired", host.name, host)
    if spent.place:
        to = Audience.of(people.one(tx, spent.owner), spent.place)
        desired.post(tx, to, notice(to.words("pair.done", host=host.name), "success"))
    return Welcome(owner=spent.owner)


def update_offer(tx: Tx, host_id: str, offer: Workstation, at: int) -> None:
    """Keep what a workstation offered at journal entry `at`, and tell its owner of new projects."""
    host = hosts.one(tx, host_id)
    if at < host.offer_at:
        return
    changed = hosts.save(tx, replace(host, offer=offer, offer_at=at))
    for hooks in tx.hooks:
        hooks.host_changed(tx, host, changed)
    owner = people.one(tx, host.owner)
    if host.offer and set(host.offer.projects) != set(offer.projects) and owner.home:
        to = Audience.of(owner, owner.home)
        said = to.words("host.projects", host=host.name, projects=", ".join(offer.projects))
        desired.post(tx, to, notice(said))


def _unused_name(tx: Tx, host: Host, wanted: str) -> str:
    siblings = hosts.find(tx, hosts.c.owner == host.owner, hosts.c.id != host.id, PAIRED)
    taken = {each.name.casefold() for each in siblings}
    stem = shorten(wanted, 40).replace(" ", "-") or "workstation"
    names = (stem + (f"-{n}" if n > 1 else "") for n in range(1, len(taken) + 2))
    return next(name for name in names if name.casefold() not in taken)
