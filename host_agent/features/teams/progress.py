"""Follows the turns of leads and workers. A turn's end and its report are one transaction."""

from dataclasses import replace

from host_agent.api import events
from host_agent.api.events import Event, FeatureEvent, TurnEnded
from host_agent.api.values import plus
from host_agent.features.teams import records, retries, status, tables
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.model import HUMAN, LEAD, LONGEST_MESSAGE, Message, Team, Worker
from host_agent.sessions.quoting import envelope
from host_agent.sessions.speech import in_full
from host_agent.store import postponed, turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord

HEADINGS = {
    "done": "finished",
    "failed": "failed",
    "stopped": "stopped by the host",
    "interrupted": "cut off when the host stopped; its edits are kept, so tell it to carry on",
}


def follow(
    messaging: Messaging, tx: Transaction, session: str, turn_id: str, event: Event | FeatureEvent
) -> None:
    if not turn_id or not (team := records.team_of(tx, session)):
        return
    if not (turn := turns.find(tx, turn_id)):
        return
    if session == team.lead:
        _follow_lead(tx, team, turn, event)
        return
    worker = tables.workers.one(tx, session)
    if not isinstance(event, events.TurnStarted) and worker.turn != turn.id:
        return  # a message that was withdrawn, or that joined the running turn
    if not (changed := _after(worker, turn, event)):
        return
    tables.workers.save(tx, changed)
    if isinstance(event, TurnEnded):
        _report(messaging, tx, changed, turn, event)
    if not isinstance(event, events.Text):
        status.announce(tx, team.id)
    elif team.focus == worker.id:
        status.show(tx, team.lead, worker.id, "changed")


def _after(worker: Worker, turn: TurnRecord, event: Event | FeatureEvent) -> Worker | None:
    match event:
        case events.TurnStarted():
            return worker.starting(turn.id)
        case events.Text(text=text):
            return worker.having_written(text)
        case events.ToolCalled(tool=tool, summary=summary):
            return worker.having_called(f"{tool} {summary}".strip())
        case events.ApprovalAsked() | events.QuestionsAsked():
            return replace(worker, requests=worker.requests + 1)
        case events.RequestSettled():
            return replace(worker, requests=worker.requests - 1)
        case TurnEnded():
            return worker.having_ended(event, in_full(event, LONGEST_MESSAGE))
    return None


def _report(
    messaging: Messaging, tx: Transaction, worker: Worker, turn: TurnRecord, ended: TurnEnded
) -> None:
    done = ended.outcome == "done"
    if worker.state == "archived" or not (worker.failed or (done and not worker.reported)):
        return
    body = worker.output.strip() or "It wrote nothing."
    if problem := ended.problem:
        body += f"\n\nCause: {problem.code.replace('_', ' ')}. {problem.detail[-4000:]}"
    message = Message(sender=worker.label, to=LEAD, act="done" if done else "inform", body=body)
    records.log(tx, worker.team, message)
    report = envelope("worker_report", body, worker=worker.label, turn=HEADINGS[ended.outcome])
    messaging.wake_lead(tx, worker.team, turn.cap, report)


def _follow_lead(
    tx: Transaction, team: Team, turn: TurnRecord, event: Event | FeatureEvent
) -> None:
    if team.state == "ended":
        return
    prompted = isinstance(event, events.TurnStarted) and turn.origin != "agent"
    if prompted and team.retry_at and not (turn.shell or turn.slash):  # it gets the reports
        tables.teams.amend(tx, team.id, retry_at=0)
    if prompted and not turn.sender and not postponed.has_run(tx, turn.id):
        tables.teams.amend(tx, team.id, wakes=0)
        asked = Message(sender=HUMAN, to=LEAD, act="request", body=turn.text[:LONGEST_MESSAGE])
        records.log(tx, team.id, asked)
    elif isinstance(event, TurnEnded):
        tables.teams.amend(tx, team.id, lead_usage=plus(team.lead_usage, event.usage))
        if answer := in_full(event, LONGEST_MESSAGE):
            records.log(tx, team.id, Message(sender=LEAD, to=HUMAN, act="inform", body=answer))
        if event.outcome == "done":
            tables.teams.amend(tx, team.id, retries=0)
        elif turn.sender and team.state == "active":
            retries.missed(tx, team.id, turn, event)
        status.conclude(tx, team.id)
