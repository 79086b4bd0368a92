"""`/cron`, the buttons on a job's cards, and an agent's proposals."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from sqlalchemy import select

from gateway import typed
from gateway.calls import Call, command, on_event, on_press
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.schedules import jobs, parsing, runs
from gateway.features.schedules.actions import ContinueRun, ManageJob
from gateway.features.schedules.job import Job, Task
from gateway.features.schedules.tables import jobs as job_table
from gateway.features.schedules.timing import Every, Once
from gateway.features.schedules.views import list_card
from gateway.model import RefusalError, Session
from gateway.people import access
from gateway.sessions import sessions
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import zones
from gateway.views.phrases import notice
from host_agent.api.schedule import ScheduleProposed

LISTED = 40


@command("cron", "more")
def cron(call: Call, argument: str) -> None:
    first, rest = typed.split(argument)
    if first in ("", "list") and not rest:
        _list(call)
    elif first in ACTIONS:
        ACTIONS[first](call, job := _job(call, rest))
        if first not in ("run", "show"):  # its card may be far up
            call.say(f"cron.did_{first}", code=job.id)
    elif not rest and len(first) == jobs.CODE_LENGTH and first not in ("every", "daily"):
        _show(call, _job(call, first))
    else:
        _create(call, argument)


@on_press(ManageJob)
def manage(call: Call, action: ManageJob) -> None:
    ACTIONS[action.verb](call, _job(call, action.job))


@on_press(ContinueRun)
def continue_run(call: Call, _action: ContinueRun) -> None:
    session = call.require_session("chat.stale_button")
    call.session_to_replace()
    session = sessions.switch(call.tx, call.person, call.place, session)
    call.show_session("session.switched", session)


@on_event(ScheduleProposed)
def proposed(tx: Tx, session: Session, event: ScheduleProposed) -> None:
    turn = tables.turns.get(tx, event.turn)
    if not turn or turn.session != session.id:
        return
    person = tables.people.one(tx, turn.person)
    source = tables.sessions.get(tx, session.parent) or session  # a worker's session does not last
    capped = event.capped or source.host != session.host  # no workstation vouches for another
    task = Task(
        event.text, "sh" if event.shell else "prompt", event.continues, event.silent, capped
    )
    try:
        zone = zones.of(person, tables.hosts.one(tx, source.host))
        timing, _ = parsing.timing_in(event.when, zone, tx.now)
        jobs.propose(tx, jobs.draft(tx, person, turn.place, source, timing, task))
    except RefusalError as refusal:
        to = Audience.of(person, turn.place)
        why = to.words(refusal.key, **refusal.values)
        desired.post(tx, to, notice(to.words("cron.bad_proposal", why=why), "attention"))


def _create(call: Call, argument: str) -> None:
    session = call.session()
    zone = zones.of(call.person, call.host(session))
    timing, rest = parsing.timing_in(argument, zone, call.tx.now)
    task = parsing.task_in(rest)
    if task.kind == "prompt" and (parsed := typed.command(task.text)):
        if not (own := typed.choose(parsed[0], session.commands)):
            raise RefusalError("cron.not_a_command", name=parsed[0])
        task = replace(task, text=f"/{own} {parsed[1]}".strip(), kind="slash")
    job = jobs.draft(call.tx, call.person, call.place, session, timing, task)
    job = jobs.activate(call.tx, job)
    jobs.show(call.tx, job)
    _record(call, job, "scheduled", argument)


def _list(call: Call) -> None:
    """One's own jobs and those on one's workstations. A group hears only of what was set in it."""
    c, hosts = job_table.c, tables.hosts.c
    owned = c.host.in_(select(hosts.id).where(hosts.owner == call.person.id))
    found = job_table.find(
        call.tx,
        (c.person == call.person.id) | owned,
        c.state != "proposed",
        by=(c.person != call.person.id, c.created_at),
    )
    listed = [(job, jobs.zone_of(call.tx, job)) for job in found if _shown_here(call, job)]
    call.reply(list_card(call.words, listed[:LISTED], call.person.id, call.tx.now))


def _shown_here(call: Call, job: Job) -> bool:
    return call.place.direct or job.place.chat_id == call.place.chat_id


def _job(call: Call, code: str) -> Job:
    job = job_table.get(call.tx, typed.word(code).upper())
    if not job or not _shown_here(call, job):
        raise RefusalError("cron.unknown")
    if call.person.id not in (job.person, tables.hosts.one(call.tx, job.host).owner):
        raise RefusalError("cron.not_yours", person=job.person)
    return job


def _require_creator(call: Call, job: Job) -> None:
    """A workstation's owner may stop a job, but not have anything run in another's name."""
    if job.person != call.person.id:
        raise RefusalError("cron.not_yours", person=job.person)
    access.require_use(call.tx, call.person, job.place, tables.sessions.one(call.tx, job.session))


def _require_state(job: Job, *states: str) -> None:
    if job.state not in states:
        raise RefusalError(f"cron.is_{job.state}", code=job.id)


def _show(call: Call, job: Job) -> None:
    jobs.show(call.tx, job, Audience(call.place, call.words))


def _confirm(call: Call, job: Job) -> None:
    _require_creator(call, job)
    _require_state(job, "proposed")
    if isinstance(job.timing, Every):
        job = replace(job, timing=replace(job.timing, since=round(call.tx.now)))
    elif isinstance(job.timing, Once) and job.timing.at <= call.tx.now:
        jobs.require_room(call.tx, job)
        jobs.change(call.tx, replace(job, state="paused"))  # which offers Run now
        call.say("cron.time_passed")
        return
    _record(call, jobs.activate(call.tx, job), "scheduled", job.task.text)


def _pause(call: Call, job: Job) -> None:
    _require_state(job, "active")
    _record(call, jobs.change(call.tx, replace(job, state="paused", missed=None)), "paused")


def _resume(call: Call, job: Job) -> None:
    _require_creator(call, job)
    _require_state(job, "paused")
    runs.require_runnable(call, job)
    _record(call, jobs.activate(call.tx, job), "scheduled", job.task.text)


def _run(call: Call, job: Job) -> None:
    _require_creator(call, job)
    _require_state(job, "active", "paused")
    runs.run_now(call, job)


def _delete(call: Call, job: Job) -> None:
    jobs.end(call.tx, job, "cron.dismissed" if job.state == "proposed" else "cron.deleted")
    _record(call, job, "unscheduled")


def _record(call: Call, job: Job, action: str, detail: str = "") -> None:
    call.record(action, f"{job.id} {detail}".strip(), tables.sessions.one(call.tx, job.session))


ACTIONS: Mapping[str, Callable[[Call, Job], None]] = {
    "show": _show,
    "confirm": _confirm,
    "pause": _pause,
    "resume": _resume,
    "run": _run,
    "delete": _delete,
}
