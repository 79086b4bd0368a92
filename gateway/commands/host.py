"""`/host`."""

from dataclasses import replace

from cards.card import Card
from cards.tree import plain
from gateway import typed
from gateway.calls import Call, command, on_press
from gateway.model import Host, RefusalError
from gateway.people import access
from gateway.sessions import overview, sessions
from gateway.store import tables
from gateway.upkeep import removal
from gateway.views.actions import ButtonAction
from gateway.views.phrases import picker, shorten

LISTED = 20


class UseHost(ButtonAction, frozen=True):
    kind = "use-host"
    host: str


class RevokeHost(ButtonAction, frozen=True):
    kind = "revoke"
    host: str


@command("host", "setup")
def host(call: Call, argument: str) -> None:
    verb, rest = typed.split(argument)
    if not argument:
        _list(call)
    elif verb == "rename" and len(names := rest.split(maxsplit=1)) == 2:
        own = _among(names[0], access.owned(call.tx, call.person))
        _rename(call, own, shorten(typed.name(names[1]), 40))
    elif verb == "revoke" and rest:
        target, words = _revocable(call, rest), call.words
        confirm = RevokeHost(host=target.id).button(words("host.revoke"), "danger")
        body = (plain(words("host.revoke_means", host=target.name)),)
        call.reply(Card(body=body, buttons=((confirm,),)))
    elif verb in ("rename", "revoke"):
        raise RefusalError("host.usage")
    else:
        _use(call, argument)


@on_press(UseHost)
def use(call: Call, action: UseHost) -> None:
    _use(call, action.host)


@on_press(RevokeHost)
def revoke(call: Call, action: RevokeHost) -> None:
    target = _revocable(call, action.host)
    removal.revoke_host(call.tx, target)
    call.record("revoked", target.name, target)
    call.say("host.revoked", host=target.name)


def _use(call: Call, written: str) -> None:
    picked = _among(written, access.usable(call.tx, call.person, call.place))
    call.session_to_replace()
    call.show_session("session.begun", sessions.begin(call.tx, call.person, call.place, picked))


def _list(call: Call) -> None:
    if not (usable := access.usable(call.tx, call.person, call.place)):
        raise RefusalError("chat.no_workstation")
    session = sessions.current(call.tx, call.person, call.place)
    body = overview.workstations(call.tx, call.person, call.words, usable)
    body += (plain(call.words("host.usage")),)
    choices = [(each.id, each.name) for each in usable[:LISTED]]
    current = session.host if session else None
    call.reply(picker("", lambda each: UseHost(host=each), choices, current, body))


def _rename(call: Call, renamed: Host, name: str) -> None:
    others = [each.name for each in access.owned(call.tx, call.person) if each.id != renamed.id]
    if not name or typed.choose(name, others):
        raise RefusalError("host.name_taken", name=name)
    tables.hosts.save(call.tx, replace(renamed, name=name))
    call.record("renamed", f"{renamed.name} {name}", renamed)
    call.say("host.renamed", old=renamed.name, host=name)


def _revocable(call: Call, written: str) -> Host:
    """The named workstation: one of the caller's own or, for an admin, anyone's."""
    hosts = tables.hosts
    whose = () if call.person.role == "admin" else (hosts.c.owner == call.person.id,)
    found = _among(written, hosts.find(call.tx, tables.PAIRED, *whose))
    if found.local:
        raise RefusalError("host.is_local", host=found.name)
    return found


def _among(written: str, hosts: list[Host]) -> Host:
    wanted = typed.word(written)
    found = [
        each
        for each in hosts
        if wanted in (each.id, typed.word(each.name), typed.word(f"{each.owner}/{each.name}"))
    ]
    if len(found) == 1:
        return found[0]
    names = ", ".join(f"{each.owner}/{each.name}" for each in (found or hosts)[:LISTED])
    raise RefusalError("host.unknown", name=written[:60], choices=names or "—")
