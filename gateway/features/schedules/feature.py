"""How schedules plug into the gateway."""

from sqlalchemy import select

from cards.card import Card
from cards.wording import Words
from gateway.features import Feature
from gateway.features.schedules import commands, jobs, timezone, views
from gateway.features.schedules.scheduler import run_jobs
from gateway.features.schedules.tables import jobs as job_table
from gateway.model import Host, Person, Session, Turn
from gateway.store.hooks import Hooks
from gateway.store.transaction import Tx
from gateway.upkeep.retention import HISTORY_SECONDS
from host_agent.api.events import TurnEnded


class ScheduleHooks(Hooks):
    def turn_ended(self, tx: Tx, turn: Turn, ended: TurnEnded) -> None:
        if turn.job:
            jobs.run_ended(tx, turn, ended)

    def access_changed(self, tx: Tx, of: Person | Host) -> None:
        jobs.end_forbidden(tx, job_table.c["person" if isinstance(of, Person) else "host"] == of.id)

    def host_changed(self, tx: Tx, before: Host, after: Host) -> None:
        if after.offer and not (before.offer and before.offer.timezone == after.offer.timezone):
            jobs.reschedule(tx, job_table.c.host == after.id)
        if after.online and not before.online:
            tx.wake(jobs.JobsChanged())  # some may have waited for it

    def restored(self, tx: Tx) -> None:
        jobs.after_restore(tx)

    def prune(self, tx: Tx) -> set[str]:
        c = job_table.c
        job_table.delete(tx, c.state == "proposed", c.created_at < tx.now - HISTORY_SECONDS)
        return set(tx.db.scalars(select(c.session)))

    def hides_result(self, turn: Turn, ended: TurnEnded) -> bool:
        return turn.silent and views.has_nothing_to_say(ended)

    def add_to_result(
        self, words: Words, card: Card, turn: Turn, ended: TurnEnded, session: Session
    ) -> Card:
        return views.as_run(words, card, turn, ended, session) if turn.job else card

    def label(self, words: Words, turn: Turn) -> str:
        return words("cron.job", code=turn.job) if turn.job else ""


FEATURE = Feature([commands, timezone], ScheduleHooks(), run_jobs)
