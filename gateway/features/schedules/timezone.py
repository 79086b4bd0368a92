"""`/timezone`."""

from dataclasses import replace

from cards.tree import plain
from gateway import typed
from gateway.calls import Call, command
from gateway.features.schedules import jobs
from gateway.features.schedules.tables import jobs as job_table
from gateway.people import access
from gateway.store import tables
from gateway.views import zones
from gateway.views.phrases import picker

AUTO = "auto"
COMMON = (
    "Asia/Shanghai",
    "Europe/Berlin",
    "Europe/London",
    "America/New_York",
    "America/Los_Angeles",
    "UTC",
)


@command("timezone", "session")
def timezone(call: Call, wanted: str) -> None:
    if not wanted:
        words = call.words
        choices = [(AUTO, words("cron.zone_auto")), *((name, name) for name in COMMON)]
        body = plain(_present(call)), plain(words("cron.zone_usage"))
        chosen = call.person.timezone or AUTO
        call.reply(picker(words("cron.zone_title"), "timezone", choices, chosen, body))
        return
    name = "" if typed.word(wanted) in (AUTO, "自动") else zones.named(wanted)
    person = tables.people.save(call.tx, replace(call.person, timezone=name))
    jobs.reschedule(call.tx, job_table.c.person == person.id)
    call.say("cron.zone_set", present=_present(replace(call, person=person)))


def _present(call: Call) -> str:
    session, now = call.session_here(), call.tx.now
    hosts = [call.host(session)] if session else access.usable(call.tx, call.person, call.place)
    zone = zones.of(call.person, next(iter(hosts), None))
    return call.words("cron.zone_now", zone=zone, time=zones.moment(call.words, now, zone, now))
