"""Makes a turn of each occurrence that falls due, once, or else reports it as missed."""

from dataclasses import replace
from functools import partial

from gateway.calls import Call, GatewayInfo, prompts
from gateway.delivery.desired import Audience
from gateway.features.schedules import jobs
from gateway.features.schedules.job import NOTHING_TO_REPORT, Job, Miss, MissReason, PauseReason
from gateway.features.schedules.tables import jobs as job_table
from gateway.features.schedules.timing import Once, following, latest, runs_a_minute
from gateway.intake import inbox
from gateway.model import RefusalError, Session, Turn, new_id
from gateway.people import people
from gateway.sessions import outbox, turns
from gateway.store import tables
from gateway.store.transaction import Tx

GRACE_SECONDS = 3600  # for which a late run is still made
REPEAT_NOTICE_SECONDS = 12 * 3600  # before the chat hears of another miss with the same cause
MOST_UNSENT = 10  # results of one job that its chat has not yet taken

MAY_STAY_SILENT = f"""

This is a scheduled run. If you find nothing that the user needs to hear, answer with exactly \
{NOTHING_TO_REPORT} and nothing else."""


def run_due(tx: Tx, gateway: GatewayInfo) -> float | None:
    """Runs due jobs. Returns the seconds to the next: 0 if all wait for hosts, None if none."""
    c = job_table.c
    jobs.reschedule(tx, c.computed_at > tx.now)  # the clock was set back
    due = c.state == "active", c.due_at <= tx.now
    jobs.end_forbidden(tx, *due)
    for job in job_table.find(tx, *due, by=(c.due_at,)):
        _handle(Call(tx, gateway, tables.people.one(tx, job.person), job.place), job)
        # Its card's next runs have moved on. A quicker job would use up the chat's edits.
        if runs_a_minute(job.timing) <= 1 and (left := job_table.get(tx, job.id)):
            jobs.change(tx, left)
    if coming := job_table.first(tx, c.state == "active", c.due_at > tx.now, by=(c.due_at,)):
        return coming.due_at - tx.now
    return 0 if job_table.count(tx, *due) else None


def run_now(call: Call, job: Job) -> None:
    require_runnable(call, job)
    if _is_running(call.tx, job):
        raise RefusalError("cron.still_running")
    _start(replace(call, place=job.place, origin=""), job, silent=False)


def require_runnable(call: Call, job: Job) -> None:
    if why := _obstacle(call, job):
        raise RefusalError(f"cron.paused_{why}")


def _handle(call: Call, job: Job) -> None:
    tx, zone, oldest = call.tx, jobs.zone_of(call.tx, job), call.tx.now - GRACE_SECONDS
    if not tables.hosts.one(tx, job.host).online:  # the job waits here, so that nothing piles up
        if job.due_at <= oldest:
            _miss(tx, _advance(tx, job, oldest), job.due_at, "away")
        return
    first = job.due_at
    last = latest(job.timing, zone, max(first, oldest), tx.now) or first
    job = _advance(tx, job, tx.now)
    if first < last or last <= oldest:
        job = _miss(tx, job, first, "away")
    if last > oldest and inbox.first_time(tx, origin := f"cron {job.id} {last:.0f}"):
        _run(replace(call, origin=origin), job, last)


def _run(call: Call, job: Job, due_at: float) -> None:
    tx = call.tx
    waiting = len(turns.unfinished(tx, tables.turns.c.person == job.person))
    if why := _obstacle(call, job):
        place = call.person.home if why == "unheard" else None
        paused = jobs.change(tx, replace(job, state="paused", why=why))
        jobs.show(tx, paused, Audience.of(call.person, place or job.place))
    elif _is_running(tx, job) or waiting >= prompts.MOST_WAITING:
        _miss(tx, job, due_at, "busy")
    elif _unsent(tx, job) >= MOST_UNSENT:
        _miss(tx, job, due_at, "unsent")
    else:
        call.attempt(partial(_start, call, job, silent=job.task.silent))


def _advance(tx: Tx, job: Job, after: float) -> Job:
    """Moves a job to its next occurrence. With none left it is paused, and offers Run now."""
    if due_at := following(job.timing, jobs.zone_of(tx, job), after):
        return job_table.save(tx, replace(job, due_at=due_at, computed_at=tx.now))
    return job_table.save(tx, replace(job, state="paused"))


def _miss(tx: Tx, job: Job, due_at: float, why: MissReason) -> Job:
    before = job.missed
    if before and before.why == why and abs(tx.now - before.told_at) < REPEAT_NOTICE_SECONDS:
        return job_table.save(tx, replace(job, missed=replace(before, due_at=due_at)))
    job = job_table.save(tx, replace(job, missed=Miss(due_at, why, tx.now)))
    jobs.show(tx, job)
    return job


def _start(call: Call, job: Job, *, silent: bool) -> None:
    tx, task = call.tx, job.task
    session = _session(tx, job)
    if stale := [turn for turn in _unfinished(tx, job) if turn.phase == "held"]:
        prompts.stop(call, stale)  # this run takes its place
    shell, slash = task.kind == "sh", task.kind == "slash"
    call = call.within(session.id)
    turn = prompts.submit(
        call, task.text, shell=shell, slash=slash, scheduled=True, capped=task.capped
    )
    turns.show(tx, replace(turn, job=job.id, silent=silent))
    if silent and task.kind == "prompt" and not session.is_shell_on(call.host(session)):
        outbox.amend_prompt(tx, turn.id, text=task.text + MAY_STAY_SILENT)
    # A run is not a use: it must not crowd `/sessions`, or decide where the next session begins.
    tables.sessions.save(tx, session)
    if isinstance(job.timing, Once):
        jobs.end(tx, job)


def _session(tx: Tx, job: Job) -> Session:
    session = tables.sessions.one(tx, job.session)
    if job.task.continues or job.task.kind == "sh":
        return session
    return tables.sessions.save(tx, replace(session, id=new_id()))


def _unfinished(tx: Tx, job: Job) -> list[Turn]:
    return turns.unfinished(tx, tables.turns.c.job == job.id)


def _is_running(tx: Tx, job: Job) -> bool:
    return any(turn.phase != "held" for turn in _unfinished(tx, job))


def _unsent(tx: Tx, job: Job) -> int:
    c, place = tables.desired_cards.c, job.place
    here = c.state.in_(["due", "held"]), c.channel == place.channel, c.chat == place.chat
    results = tables.desired_cards.find(tx, *here, c.id.startswith("result:"))
    ended = [each.id.partition(":")[2] for each in results]
    return tables.turns.count(tx, tables.turns.c.id.in_(ended), tables.turns.c.job == job.id)


def _obstacle(call: Call, job: Job) -> PauseReason:
    """Why a job cannot run: its results would miss its creator, or reach the wrong chat."""
    still_theirs = set(job.accounts) <= set(people.accounts_of(call.tx, job.person))
    if job.place.channel not in call.gateway.channels or not still_theirs:
        return "unheard"
    place = tables.sessions.one(call.tx, job.session).place
    same = place.chat_id == job.place.chat_id or (place.direct and job.place.direct)
    return "" if same else "moved"
