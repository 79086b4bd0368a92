"""Which workstations belong to this gateway, and the invites by which they join."""

from dataclasses import dataclass, replace

from gateway import board
from gateway.board import Audience
from gateway.model import Host, OpenInvite, Place
from gateway.store.tables import hosts, invites, people
from gateway.store.transaction import Tx
from gateway.views.phrases import notice, shorten
from host_agent.api.values import Introduction, Welcome
from relay.errors import ErrorCode, LinkError
from relay.hub import Applicant, Member, Roster
from relay.identity import Peer
from relay.invite import Invite

INVITE_SECONDS = 600
MOST_INVITES = 5  # open at once, for one person


@dataclass(frozen=True)
class RosterChanged:
    """The signal that the relay must be told."""


def current(tx: Tx) -> Roster:
    members = (Member(Peer(host.certificate), host.credential_hash) for host in hosts.find(tx))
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
    name = shorten(Introduction.model_validate_json(applicant.body).name, 40)
    known = hosts.get(tx, peer.id)
    if known and known.owner != spent.owner and spent.place:
        why = f"This workstation serves {known.owner}. To serve someone else, use another data_dir."
        raise LinkError(ErrorCode.NOT_ALLOWED, why)
    invites.delete(tx, invites.c.id == spent.id)
    host = known or Host(peer.id, name, spent.owner, peer.certificate, credential, tx.now)
    hosts.save(tx, replace(host, name=name, owner=spent.owner, credential_hash=credential))
    if spent.place:
        to = Audience.of(people.one(tx, spent.owner), spent.place)
        board.post(tx, to, notice(to.words("pair.done", host=name), "success"))
    return Welcome(owner=spent.owner)
