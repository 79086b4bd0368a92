"""What the gateway knows of the sessions that lead teams."""

from dataclasses import dataclass

from gateway.calls import Call
from gateway.model import RefusalError, Session
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api.team import TeamView
from storage.records import Records


@dataclass(frozen=True)
class Lead:
    id: str  # the session
    team: str = ""  # the active one, if any
    busy: bool = False  # that team has something to stop


records = Records(Lead, tables.metadata, "team_leads", part_of={"id": tables.sessions})


def find(tx: Tx, session: Session) -> Lead:
    return records.get(tx, session.id) or Lead(session.id)


def note(tx: Tx, lead: Session, team: TeamView) -> None:
    active = team.state == "active"
    records.save(tx, Lead(lead.id, team.id, team.busy) if active else Lead(lead.id))


def require(call: Call, team_id: str = "") -> Session:
    """The lead. Refuses an ended team's id, which an older host would take for the present one."""
    lead = call.require_session("problem.no_team")
    known = records.get(call.tx, lead.id)
    if team_id and known and known.team != team_id:
        raise RefusalError("problem.team_over")
    return lead
