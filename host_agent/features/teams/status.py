"""How a team stands, for its lead and for the chat."""

from typing import Literal

from host_agent.api.team import TeamChanged, TeamView, WorkerShown, WorkerState, WorkerView
from host_agent.api.values import plus
from host_agent.features.review.attributes import BRANCH
from host_agent.features.teams import records, tables
from host_agent.features.teams.model import Worker
from host_agent.features.usage.ledger import usage_of
from host_agent.sessions import idle
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord

OUTPUT_SHOWN = 2500  # characters
GOAL_SHOWN = 300
SHOWN_AS_STORED = "id label role task added removed merged kept rejected failed changes"


def queue_of(tx: Transaction, session: str) -> list[TurnRecord]:
    return [turn for turn in turns.unfinished(tx, session) if turn.state == "queued"]


def under_way(tx: Transaction, session: str) -> list[TurnRecord]:
    return [turn for turn in turns.unfinished(tx, session) if turn.state != "queued"]


def worker_view(tx: Transaction, worker: Worker) -> WorkerView:
    session, queued = sessions.get(tx, worker.id), len(queue_of(tx, worker.id))
    state: WorkerState = worker.state
    busy = bool(turns.unfinished(tx, worker.id))
    if state != "archived" and worker.turn:
        state = "asking" if worker.requests else "running"
    elif state != "archived" and busy:
        state = "queued"
    remote = tables.remote_workers.get(tx, worker.id)
    stranded = remote and (remote.stranded or (state == "archived" and busy))
    return WorkerView(
        **{name: getattr(worker, name) for name in SHOWN_AS_STORED.split()},
        harness=session.harness,
        model=session.model,
        branch=BRANCH.of(session),
        host=remote.host if remote else "",
        presence=remote.presence if remote else "online",
        left_on=remote.branch if remote and stranded else "",
        ever_merged=bool(worker.merges),
        unmerged=None if worker.changes is None else worker.unmerged_diff is not None,
        state=state,
        step=worker.steps[-1] if worker.turn and worker.steps else "",
        queued=queued,
        usage=plus(worker.usage, usage_of(tx, worker.turn)),
    )


def team_view(tx: Transaction, team_id: str) -> TeamView:
    team = tables.teams.one(tx, team_id)
    return TeamView(
        id=team.id,
        goal=team.goal[:GOAL_SHOWN],
        state=team.state,
        branch=team.branch,
        person=team.actor.person,
        target=team.target,
        merged_into=team.merged_into,
        retrying=bool(team.retry_at),
        workers=tuple(worker_view(tx, each) for each in records.workers(tx, team.id)),
        changes=team.changes,
        lead_usage=team.lead_usage,
    )


def announce(tx: Transaction, team_id: str) -> None:
    """Journals the team's state. It follows every change that the chat or the mirror shows."""
    team = tables.teams.one(tx, team_id)
    tx.append(team.lead, "", TeamChanged(team=team_view(tx, team_id)))
    if team.focus:
        show(tx, team.lead, team.focus, "changed")


def focus(tx: Transaction, team_id: str, worker_id: str) -> None:
    """Views this worker, or none. A view is closed first, so that it opens as a new message."""
    team = tables.teams.one(tx, team_id)
    tables.teams.amend(tx, team_id, focus=worker_id)
    if team.focus:
        show(tx, team.lead, team.focus, "closed")
    if worker_id:
        show(tx, team.lead, worker_id, "opened")


def show(
    tx: Transaction, lead: str, worker_id: str, view: Literal["opened", "changed", "closed"]
) -> None:
    worker = tables.workers.one(tx, worker_id)
    described, recent = worker_view(tx, worker), worker.output[-OUTPUT_SHOWN:]
    shown = WorkerShown(view=view, worker=described, output=recent, steps=worker.steps)
    tx.append(lead, "", shown)


def conclude(tx: Transaction, team_id: str) -> None:
    """Ends a closing team once its lead's last turn is over, and announces it."""
    team = tables.teams.one(tx, team_id)
    if team.state == "closing" and not under_way(tx, team.lead):
        tables.teams.save(tx, team.ended())
    announce(tx, team_id)


async def until_idle(store: Store, session: str) -> None:
    await idle.until_idle(store, session, _may_end_soon)


def _may_end_soon(tx: Transaction, session: str) -> bool:
    remote = tables.remote_workers.get(tx, session)
    return bool(turns.unfinished(tx, session)) and (not remote or remote.presence == "online")
