"""How a team stands, for its lead and for the chat."""

from typing import Any, Literal

from host_agent.api.team import TeamChanged, TeamView, WorkerShown, WorkerState, WorkerView
from host_agent.api.values import plus
from host_agent.features.review.attributes import BRANCH
from host_agent.features.teams import records
from host_agent.features.teams.attributes import RUNS_ON
from host_agent.features.teams.model import Worker
from host_agent.features.usage.ledger import usage_of
from host_agent.sessions import idle
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord

OUTPUT_SHOWN = 2500  # characters
GOAL_SHOWN = 300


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
    where: dict[str, Any] = {}
    if away := worker.away:
        stranded = away.stranded or (state == "archived" and busy)
        where = {"host": away.host, "presence": away.presence, "left_on": away.branch * stranded}
    return WorkerView(
        **where,
        **worker.model_dump(include={"id", "label", "role", "added", "removed", "merged", "kept"}),
        harness=session.harness,
        model=session.model,
        branch=BRANCH.of(session),
        **worker.model_dump(include={"task", "rejected", "failed", "changes"}),
        ever_merged=bool(worker.landed),
        unmerged=None if worker.changes is None else worker.left is not None,
        state=state,
        step=worker.steps[-1] if worker.turn and worker.steps else "",
        queued=queued,
        usage=plus(worker.usage, usage_of(tx, worker.turn)),
    )


def team_view(tx: Transaction, team_id: str) -> TeamView:
    team = records.team(tx, team_id)
    return TeamView(
        id=team.id,
        goal=team.goal[:GOAL_SHOWN],
        state=team.state,
        branch=team.branch,
        person=team.actor.person,
        target=team.target,
        workers=tuple(worker_view(tx, each) for each in records.workers(tx, team.id)),
        changes=team.changes,
        lead_usage=team.lead_usage,
    )


def announce(tx: Transaction, team_id: str) -> None:
    """Follows every change that the chat or the mirror shows."""
    team = records.team(tx, team_id)
    tx.append(team.lead, "", TeamChanged(team=team_view(tx, team_id)))
    if team.focus:
        show(tx, team.lead, team.focus, "changed")


def focus(tx: Transaction, team_id: str, worker_id: str) -> None:
    """View this worker, or none. A view is closed first, so that it opens as a new message."""
    team = records.team(tx, team_id)
    records.change_team(tx, team_id, focus=worker_id)
    if team.focus:
        show(tx, team.lead, team.focus, "closed")
    if worker_id:
        show(tx, team.lead, worker_id, "opened")


def show(
    tx: Transaction, lead: str, worker_id: str, view: Literal["opened", "changed", "closed"]
) -> None:
    worker = records.worker(tx, worker_id)
    recent = worker.output[-OUTPUT_SHOWN:]
    shown = WorkerShown(
        view=view, worker=worker_view(tx, worker), output=recent, steps=worker.steps
    )
    tx.append(lead, "", shown)


def conclude(tx: Transaction, team_id: str) -> None:
    """The final card waits for the lead's last turn, since nothing can be merged under it."""
    team = records.team(tx, team_id)
    if team.state == "closing" and not under_way(tx, team.lead):
        records.change_team(tx, team_id, state="ended")
    announce(tx, team_id)


async def until_idle(store: Store, session: str) -> None:
    await idle.until_idle(store, session, _may_end_soon)


def _may_end_soon(tx: Transaction, session: str) -> bool:
    if not turns.unfinished(tx, session):
        return False
    return (
        not RUNS_ON.of(sessions.get(tx, session)) or records.away(tx, session).presence == "online"
    )
