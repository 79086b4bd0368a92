"""A job's life: the changes to its record, and the cards that follow."""

from dataclasses import dataclass, replace
from datetime import tzinfo

from cards.card import Card
from cards.wording import Words
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.schedules import views
from gateway.features.schedules.job import Job, Task
from gateway.features.schedules.tables import jobs
from gateway.features.schedules.timing import Timing, following, runs_a_minute
from gateway.model import Person, Place, RefusalError, Session, Turn, new_code, new_id
from gateway.people import access, people
from gateway.sessions import sessions
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import zones
from host_agent.api.events import TurnEnded
from host_agent.api.schedule import LONGEST_TASK
from storage.records import Condition

# Limits for each person.
MOST_JOBS = 20
MOST_PROPOSALS = 5
MOST_RUNS_A_MINUTE = 120

CODE_LENGTH = 5


@dataclass(frozen=True)
class JobsChanged:
    """The signal that something may be due at another time than was thought."""


def zone_of(tx: Tx, job: Job) -> tzinfo:
    return zones.of(tables.people.one(tx, job.person), tables.hosts.one(tx, job.host))


def draft(
    tx: Tx, person: Person, place: Place, session: Session, timing: Timing, task: Task
) -> Job:
    """A new, unsaved job. Unless it continues `session`, it copies that one's present setup."""
    if len(task.text) > LONGEST_TASK:
        raise RefusalError("chat.prompt_too_long", most=f"{LONGEST_TASK:,}")
    if not task.continues:
        setup = session.setup_on(tables.hosts.one(tx, session.host))
        own = sessions.blank(tx, new_id(), session.host, person, place)
        own = replace(own, setup=setup.model_copy(update={"branch": None}), chosen=session.chosen)
        session = tables.sessions.save(tx, replace(own, used_at=0, quiet=session.quiet))
    while jobs.get(tx, code := new_code(CODE_LENGTH)):
        continue
    job = Job(code, person.id, place, session.host, session.id, timing, task, tx.now)
    theirs = people.accounts_of(tx, person.id)
    return replace(job, accounts=tuple(a for a in theirs if a.startswith(f"{place.channel}:")))


def propose(tx: Tx, job: Job) -> None:
    theirs = jobs.c.person == job.person, jobs.c.state == "proposed"
    for old in jobs.find(tx, *theirs, by=(jobs.c.created_at.desc(),))[MOST_PROPOSALS - 1 :]:
        end(tx, old, "cron.lapsed")
    show(tx, jobs.save(tx, job))


def require_room(tx: Tx, job: Job) -> None:
    others = jobs.find(
        tx, jobs.c.person == job.person, jobs.c.state != "proposed", jobs.c.id != job.id
    )
    if len(others) >= MOST_JOBS:
        raise RefusalError("cron.too_many", most=MOST_JOBS)
    active = [job, *(other for other in others if other.state == "active")]
    if sum(runs_a_minute(each.timing) for each in active) > MOST_RUNS_A_MINUTE:
        raise RefusalError("cron.too_often", most=MOST_RUNS_A_MINUTE)


def activate(tx: Tx, job: Job) -> Job:
    """Starts or resumes a job. What fell due before now is not made up for."""
    require_room(tx, job)
    if not (due_at := following(job.timing, zone_of(tx, job), tx.now)):
        raise RefusalError("cron.time_passed")
    job = replace(job, state="active", why="", due_at=due_at, computed_at=tx.now, missed=None)
    tx.wake(JobsChanged())
    return change(tx, job)


def reschedule(tx: Tx, *where: Condition) -> None:
    """Works out due times again after the clock or a zone has changed. What is due stays due."""
    for job in jobs.find(tx, jobs.c.state == "active", jobs.c.due_at > tx.now, *where):
        due_at = following(job.timing, zone_of(tx, job), tx.now) or job.due_at
        change(tx, replace(job, due_at=due_at, computed_at=tx.now))
        tx.wake(JobsChanged())


def change(tx: Tx, job: Job) -> Job:
    """Saves a job, and brings its cards up to date."""
    jobs.save(tx, job)
    for key, to in _cards(tx, job):
        desired.post(tx, to, _card(tx, to.words, job), key=key)
    return job


def show(tx: Tx, job: Job, to: Audience | None = None) -> None:
    """Posts the job's card, by default to its creator, and closes the chat's earlier one."""
    to = to or _creator(tx, job)
    for key, earlier in _cards(tx, job):
        if earlier.place.chat_id == to.place.chat_id:
            desired.close(tx, key, "")
    desired.post(tx, to, _card(tx, to.words, job), key=f"job:{job.id}:{new_id()}")


def end(tx: Tx, job: Job, status: str = "") -> None:
    """Deletes a job. `status` is the key of the words that its cards are left with, if any."""
    jobs.delete(tx, jobs.c.id == job.id)
    for key, to in _cards(tx, job):
        desired.post(tx, to, views.ended_card(to.words, job, status), key=key)


def end_forbidden(tx: Tx, *where: Condition) -> None:
    """Ends the jobs whose creators may no longer run them."""
    for job in jobs.find(tx, *where):
        person, session = tables.people.one(tx, job.person), tables.sessions.one(tx, job.session)
        may_prompt = access.may(tx, person, job.place, session, "prompt")
        if (may_prompt and access.has_role(person, "member")) or person.standing == "unconfirmed":
            continue
        end(tx, job, "cron.ended")
        if job.state != "proposed" and not person.removed:
            to, host = _creator(tx, job), tables.hosts.one(tx, job.host)
            desired.post(tx, to, views.forbidden_card(to.words, job, host))


def run_ended(tx: Tx, turn: Turn, ended: TurnEnded) -> None:
    """Pauses a job whose run was refused, since the workstation would refuse every one."""
    refused = ended.outcome == "failed" and turn.started_at is None
    if refused and (job := jobs.get(tx, turn.job)) and job.state == "active":
        show(tx, change(tx, replace(job, state="paused", why="refused")))


def after_restore(tx: Tx) -> None:
    """Pauses every job: since the backup, it may have run, or been paused or deleted."""
    for job in jobs.find(tx):
        if job.state == "proposed":
            end(tx, job, "cron.lapsed")
        elif job.state == "active":
            show(tx, jobs.save(tx, replace(job, state="paused", why="restored")))


def _creator(tx: Tx, job: Job) -> Audience:
    return Audience.of(tables.people.one(tx, job.person), job.place)


def _card(tx: Tx, words: Words, job: Job) -> Card:
    session, host = tables.sessions.one(tx, job.session), tables.hosts.one(tx, job.host)
    return views.job_card(words, job, session, host, zone_of(tx, job), tx.now)


def _cards(tx: Tx, job: Job) -> list[tuple[str, Audience]]:
    """The job's cards that still have their buttons."""
    found = tables.desired_cards.find(tx, tables.desired_cards.keyed(f"job:{job.id}:"))
    return [(each.id, Audience(each.place, each.words)) for each in found if each.card.buttons]
