"""Follows the turns of leads and workers. A turn's end and its report are one transaction."""

from host_agent.api import events
from host_agent.api.events import Event, FeatureEvent, TurnEnded
from host_agent.api.values import plus
from host_agent.features.teams import alarms, records, roster
from host_agent.features.teams.model import HUMAN, LEAD, LONGEST_MESSAGE, Message, Team, Worker
from host_agent.features.teams.post import Post
from host_agent.sessions.quoting import envelope
from host_agent.sessions.speech import in_full
from host_agent.store import turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord

STEPS_KEPT = 8
HEADINGS = {
    "done": "finished",
    "failed": "failed",
    "stopped": "stopped by the host",
    "interrupted": "cut off when the host stopped; its edits are kept, so tell it to carry on",
}


def follow(
    post: Post, tx: Transaction, session: str, turn_id: str, event: Event | FeatureEvent
) -> None:
    if not turn_id or not (team := records.team_of(tx, session)):
        return
    if not (turn := turns.find(tx, turn_id)):
        return
    if session == team.lead:
        _follow_lead(tx, team, turn, event)
        return
    worker = records.worker(tx, session)
    if not isinstance(event, events.TurnStarted) and worker.turn != turn.id:
        return  # a message that was withdrawn, or that joined the running turn
    if not (changes := _changes(worker, turn, event)):
        return
    records.change_worker(tx, worker.id, **changes)
    if isinstance(event, TurnEnded):
        _report(post, tx, worker, turn, event)
    if not isinstance(event, events.Text):
        roster.announce(tx, team.id)
    elif team.focus == worker.id:
        roster.show(tx, team.lead, worker.id, "changed")


def _changes(worker: Worker, turn: TurnRecord, event: Event | FeatureEvent) -> dict[str, object]:
    match event:
        case events.TurnStarted():
            return {"turn": turn.id, "reported": False, "requests": 0, "output": "", "steps": ()}
        case events.Text(text=text):
            return {"output": (worker.output + text)[-LONGEST_MESSAGE:]}
        case events.ToolCalled(tool=tool, summary=summary):
            steps = (*worker.steps, f"{tool} {summary}".strip())[-STEPS_KEPT:]
            return {"steps": steps, "output": worker.output and worker.output.rstrip() + "\n\n"}
        case events.ApprovalAsked() | events.QuestionsAsked():
            return {"requests": worker.requests + 1}
        case events.RequestSettled():
            return {"requests": worker.requests - 1}
        case TurnEnded():
            return _ending(worker, event)
    return {}


def _ending(worker: Worker, ended: TurnEnded) -> dict[str, object]:
    files = ended.changes.files if ended.changes else ()
    state = "done" if ended.outcome == "done" else "idle" if _by_hand(ended) else "error"
    return {
        "turn": "",
        "state": "archived" if worker.state == "archived" else state,
        "failed": state == "error",
        "output": in_full(ended, LONGEST_MESSAGE) or worker.output,
        "added": worker.added + sum(file.added or 0 for file in files),
        "removed": worker.removed + sum(file.removed or 0 for file in files),
        "usage": plus(worker.usage, ended.usage),
        "merged": worker.merged and not files and ended.outcome == "done",
    }


def _by_hand(ended: TurnEnded) -> bool:
    return ended.outcome == "stopped" and ended.problem is None


def _report(
    post: Post, tx: Transaction, worker: Worker, turn: TurnRecord, ended: TurnEnded
) -> None:
    covered = worker.reported and ended.outcome == "done"
    if covered or _by_hand(ended) or worker.state == "archived":
        return
    body = records.worker(tx, worker.id).output.strip() or "It wrote nothing."
    if problem := ended.problem:
        body += f"\n\nCause: {problem.code.replace('_', ' ')}. {problem.detail[-4000:]}"
    done = ended.outcome == "done"
    message = Message(sender=worker.label, to=LEAD, act="done" if done else "inform", body=body)
    records.log(tx, worker.team, message)
    report = envelope("worker_report", body, worker=worker.label, turn=HEADINGS[ended.outcome])
    post.wake_lead(tx, worker.team, turn.cap, report)


def _follow_lead(
    tx: Transaction, team: Team, turn: TurnRecord, event: Event | FeatureEvent
) -> None:
    if team.state == "ended":
        return
    prompted = isinstance(event, events.TurnStarted) and turn.origin != "agent"
    if prompted and team.retry_at and not (turn.shell or turn.slash):  # it gets the reports
        records.change_team(tx, team.id, retry_at=None)
    if prompted and not turn.sender:
        records.change_team(tx, team.id, wakes=0)
        asked = Message(sender=HUMAN, to=LEAD, act="request", body=turn.text[:LONGEST_MESSAGE])
        records.log(tx, team.id, asked)
    elif isinstance(event, TurnEnded):
        records.change_team(tx, team.id, lead_usage=plus(team.lead_usage, event.usage))
        if answer := in_full(event, LONGEST_MESSAGE):
            records.log(tx, team.id, Message(sender=LEAD, to=HUMAN, act="inform", body=answer))
        if event.outcome == "done":
            records.change_team(tx, team.id, retries=0)
        elif turn.sender and team.state == "active":
            alarms.missed(tx, team, turn, event)
        roster.conclude(tx, team.id)
