"""`/audit`."""

import json
from dataclasses import asdict
from datetime import UTC, date, datetime, time

from cards.card import Card
from cards.tree import Items, Paragraph, Span, plain
from gateway import typed
from gateway.calls import Call, command
from gateway.model import AuditEntry, RefusalError
from gateway.people import audit
from gateway.store import tables
from gateway.store.rows import Document
from gateway.views.phrases import dotted, shorten

SHOWN = 15
EXPORTED = 10_000


@command("audit", "people", role="viewer")
def show_audit(call: Call, argument: str) -> None:
    words, (verb, day) = call.words, typed.split(argument)
    if verb not in ("", "export"):
        raise RefusalError("audit.usage")
    before = _end_of(day) if day else call.tx.now
    entries = audit.visible(call.tx, call.person, EXPORTED if argument else SHOWN, before)
    if not entries:
        raise RefusalError("audit.empty")
    names = {host.id: host.name for host in tables.hosts.find(call.tx)}
    if argument:
        lines = "".join(_json_line(each, names) for each in reversed(entries))
        card = Card(body=(plain(words("audit.exported", n=len(entries))),))
        call.reply_privately(card, Document("audit.jsonl", lines))
    else:
        listed = Items(tuple((_line(each, names),) for each in entries))
        call.reply_privately(Card(words("audit.title"), (listed,), footer=words("audit.usage")))
    call.record("viewed", "audit")


def _end_of(day: str) -> float:
    try:
        return datetime.combine(date.fromisoformat(typed.name(day)), time.max, UTC).timestamp()
    except ValueError:
        raise RefusalError("audit.usage") from None


def _line(entry: AuditEntry, names: dict[str, str]) -> Paragraph:
    when = datetime.fromtimestamp(entry.at, UTC).strftime("%m-%d %H:%M UTC")
    facts = dotted(when, names.get(entry.host), entry.project, entry.where)
    what = Span(f"{entry.person} {entry.action} ", bold=True)
    return Paragraph((what, Span(f"{shorten(entry.detail)}\n{facts}")))


def _json_line(entry: AuditEntry, names: dict[str, str]) -> str:
    at = datetime.fromtimestamp(entry.at, UTC).isoformat()
    fields = asdict(entry) | {"at": at, "host": names.get(entry.host, "")}
    del fields["id"], fields["position"]
    return json.dumps(fields) + "\n"
