"""What people type, through the gateway's real dispatch."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.fuzz.desk import NOW, Desk
from bench.fuzz.target import Target, swap_word, text_of
from cards.text import card_text
from gateway.features.schedules.runs import run_due
from gateway.features.schedules.tables import jobs as job_table
from gateway.sessions.outbox import order_types
from gateway.store import tables
from relay.identity import Identity

NEXT = "\x1e"  # between the messages of one input
TYPED = (
    *("fix the build", "／Status。", "/stauts", "/mode auto", "/model opus high", "/agent claude"),
    *("/project blog", "/host rename laptop desk", "/lang zh", "/sh ls -l", "/file a.txt"),
    *("/share bob shop 2h", "/people add cy member", "/audit 7d", "/usage 30", "/attach 1"),
    *("/memory add a note", "/memory search a", "/plan ship it", "/team on", "/desktop 10m"),
    *("/approve AB12", "/deny AB12 no", "/answer AB12 1, 2", "/resume 1", "/diff 2", "/undo 1"),
    *(f"work{NEXT}/{name} 1" for name in ("stop", "queue", "steer", "sessions", "new")),
)
SCHEDULED = (
    *(f"/cron {when} check" for when in ("in 1h30m", "at 9:30pm", "at 2027-01-31 09:00")),
    *(f"/cron every {when} --silent sh ls" for when in ("2h", "weekday at 9:00", "day at 0:00")),
    *('/cron "0 9 * * 1-5" --continue sum up', "/cron “*/5 0 29 2 sun#2” a", "/cron pause 1"),
    *(f'/cron "30 2 L * *" a{NEXT}/timezone {zone}' for zone in ("Europe/Berlin", "UTC+8", "auto")),
    f"/timezone tokyo{NEXT}/cron at 09:00 a{NEXT}/cron",
)


def commands() -> Target:
    """Every message gets a card or makes an order. No command fails, and each order can be read."""
    desk = new_desk()
    return _target(desk, [*TYPED, *(f"/{name} " for name in desk.gateway.handlers.commands)])


def cron() -> Target:
    """The same, and the jobs that are made can be run a year later."""
    return _target(new_desk(), SCHEDULED)


def new_desk() -> Desk:
    with TemporaryDirectory() as folder:
        return Desk(Identity.load_or_create(Path(folder) / "identity.pem").peer)


def _target(desk: Desk, seeds: Iterable[str]) -> Target:
    def check(data: bytes) -> None:
        with desk.trial():
            for text in text_of(data).split(NEXT)[:3]:
                before = tables.outbox.find(desk.tx)
                cards = desk.say(text)
                assert any(map(card_text, cards)) or tables.outbox.find(desk.tx) != before
            if job_table.count(desk.tx):
                run_due(replace(desk.tx, now=NOW + 367 * 86400), desk.gateway)
            for outgoing in tables.outbox.find(desk.tx):
                order_types()[outgoing.name].model_validate_json(outgoing.body)

    return Target(check, [seed.encode() for seed in seeds], mutate=swap_word)
