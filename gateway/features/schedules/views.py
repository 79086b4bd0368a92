"""The cards of jobs, and what a job's run adds to its result."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import islice

from cards.card import Button, Card, Kind
from cards.tree import Block, Code, Items, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.schedules.actions import ContinueRun, ManageJob, Verb
from gateway.features.schedules.job import NOTHING_TO_REPORT, Job
from gateway.features.schedules.timing import Every, Once, occurrences
from gateway.model import Host, Session, Turn
from gateway.views.actions import Style
from gateway.views.phrases import Rows, dotted, duration, rows, shorten, visible, whereabouts
from gateway.views.progress import quoted
from gateway.views.result import names_prompt
from gateway.views.zones import moment
from host_agent.api.events import TurnEnded

RUNS_SHOWN = 3


def job_card(
    words: Words, job: Job, session: Session, host: Host, zone: tzinfo, now: float
) -> Card:
    body: list[Block] = []
    if job.why:
        body.append(plain(words(f"cron.paused_{job.why}")))
    if job.missed:
        at = moment(words, job.missed.due_at, zone, now)
        body.append(plain(words(f"cron.missed_{job.missed.why}", time=at, host=host.name)))
    body.append(_task(job))
    coming = list(islice(occurrences(job.timing, zone, now), RUNS_SHOWN))
    if coming and job.state != "paused":
        exact = isinstance(job.timing, Every) and job.timing.seconds % 60 > 0
        times = tuple((plain(moment(words, each, zone, now, exact=exact)),) for each in coming)
        body += plain(words("cron.next", zone=zone)), Items(times)
    setup, task = session.setup_on(host), job.task
    agent = None if task.kind == "sh" else setup.harness
    kind: Kind = "result" if job.why or job.missed else "notice"
    kind = "request" if job.state == "proposed" else kind  # whose commands are shown to their end
    within = "cron.continues" if task.continues else "cron.fresh"
    return Card(
        _title(words, job),
        tuple(body),
        status=words(f"cron.state_{job.state}") if coming else "",
        footer=dotted(
            job.person,
            whereabouts(host, session),
            agent,
            "ask" if task.capped and setup.mode != "plan" else setup.mode,
            words(within) if task.continues or agent else "",
            words("cron.silent") if task.silent else "",
        ),
        buttons=_buttons(words, job, more_to_come=bool(coming)),
        kind=kind,
        tone="neutral" if kind == "notice" else "attention",
    )


def ended_card(words: Words, job: Job, status: str) -> Card:
    return Card(_title(words, job), (_task(job),), status=status and words(status))


def forbidden_card(words: Words, job: Job, host: Host) -> Card:
    why = plain(words("cron.forbidden", person=job.person, host=host.name))
    return Card(_title(words, job), (why, _task(job)), kind="result", tone="attention")


def list_card(words: Words, listed: Sequence[tuple[Job, tzinfo]], reader: str, now: float) -> Card:
    if not listed:
        return Card(words("cron.title"), (plain(words("cron.none")), plain(words("cron.usage"))))
    lines = []
    for job, zone in listed:
        active = job.state == "active"
        when = moment(words, job.due_at, zone, now) if active else words("cron.state_paused")
        whose = (job.person, str(zone)) if job.person != reader else ()
        facts = f"\n{shorten(job.task.text)}\n{dotted(when, *whose)}"
        lines.append(Paragraph((Span(_title(words, job), bold=True), Span(facts))))
    buttons = [
        ManageJob(job=job.id, verb="show").button(dotted(job.id, shorten(job.task.text, 24)))
        for job, _ in listed
    ]
    return Card(words("cron.title"), tuple(lines), buttons=rows(buttons))


def has_nothing_to_say(ended: TurnEnded) -> bool:
    """Only a clean run that changed no file may go unreported."""
    if ended.outcome != "done" or ended.problem or (ended.changes and ended.changes.files):
        return False
    return not ended.answer.strip() or ended.answer.strip("*`.。 \n") == NOTHING_TO_REPORT


def as_run(words: Words, result: Card, turn: Turn, ended: TurnEnded, session: Session) -> Card:
    """A run's result card. Nobody has just asked for it, so it says what it answers."""
    asked = () if names_prompt(turn, ended) else quoted(turn)
    aside = turn.started_at and not turn.shell and not session.used_at
    continue_session = ((ContinueRun().button(words("cron.go_on")),),) if aside else ()
    return replace(result, body=asked + result.body, buttons=result.buttons + continue_session)


def _title(words: Words, job: Job) -> str:
    match job.timing:
        case Once():
            when = words("cron.once")
        case Every(seconds=seconds):
            days, rest = divmod(seconds, 86400)
            parts = words("cron.days", n=days) if days else "", duration(words, rest) * bool(rest)
            when = words("cron.every", time=" ".join(parts).strip())
        case crontab:
            when = crontab.line
    return dotted(words("cron.job", code=job.id), when)


def _task(job: Job) -> Block:
    """The task in full, since confirming a proposal agrees to all of it."""
    task = job.task
    text = visible(task.text) if job.state == "proposed" or task.kind == "sh" else task.text
    return Code(text) if task.kind == "sh" else Quote((plain(text),))


def _buttons(words: Words, job: Job, *, more_to_come: bool) -> Rows:
    def button(verb: Verb, style: Style = "plain", label: str = "") -> Button:
        typed, action = f"{words.prefix}cron {verb} {job.id}", ManageJob(job=job.id, verb=verb)
        return action.button(words(f"cron.{label or verb}"), style, typed=typed)

    if job.state == "proposed":
        return ((button("confirm", "primary"), button("delete", label="dismiss")),)
    switch = button("resume" if job.state == "paused" else "pause")
    others = button("run"), button("delete", "danger")
    return ((switch, *others) if more_to_come else others,)
