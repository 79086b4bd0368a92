"""`/desktop` and `/screenshot`."""

from cards.card import Card
from gateway import typed
from gateway.calls import Call, command, on_event, on_press, reply_to
from gateway.features.desktop import assistance, viewings, watchers
from gateway.features.desktop.actions import EndViewing, Verb
from gateway.features.desktop.leases import LEASE_SECONDS
from gateway.model import RefusalError, Session
from gateway.people import access
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api import desktop as api

STOP = ("stop", "end", "off", "结束", "停止")
ANSWERS: dict[str, Verb] = {"done": "done", "完成": "done", "decline": "decline", "拒绝": "decline"}


@command("desktop", "work")
def desktop(call: Call, argument: str) -> None:
    word = typed.word(argument)
    if not word:
        call.order(api.OpenViewing(lease_seconds=LEASE_SECONDS), _online_session(call))
    elif word in STOP:
        _stop_all(call)
    elif word in ANSWERS:
        assistance.answer_latest(call, ANSWERS[word])
    else:
        raise RefusalError("desktop.usage")


@reply_to(api.OpenViewing)
def opened(call: Call, _order: api.OpenViewing, reply: api.Opened) -> None:
    host = call.host(call.session())
    _answered_privately(call)
    viewings.offer(call.tx, call.person, call.place, host, reply, call.gateway.viewer_url)


@on_press(EndViewing)
def end_viewing(call: Call, action: EndViewing) -> None:
    _stop(call, action.host, action.viewing)


@reply_to(api.StopViewing)
def stopped(call: Call, order: api.StopViewing, reply: api.Stopped) -> None:
    if not (reply.count and order.viewing):  # after End, the card itself says so
        call.say("desktop.stopped" if reply.count else "desktop.nobody")


@on_event(api.WatchingBegan)
def began(tx: Tx, session: Session, event: api.WatchingBegan) -> None:
    watchers.began(tx, tables.hosts.one(tx, session.host), event)


@on_event(api.WatchingEnded)
def ended(tx: Tx, session: Session, event: api.WatchingEnded) -> None:
    host = tables.hosts.one(tx, session.host)
    viewings.record_end(tx, host.id, event.viewing, event.why)
    watchers.ended(tx, host, event.viewing, event.person, event.why, event.by, event.seconds)


@command("screenshot", "work")
def screenshot(call: Call, argument: str) -> None:
    numbers = typed.numbers(argument, 16)
    if argument and len(numbers) != 1:
        raise RefusalError("desktop.screenshot_usage")
    call.order(api.TakeScreenshot(monitor=next(iter(numbers), None)), _online_session(call))


@reply_to(api.TakeScreenshot)
def taken(call: Call, _order: api.TakeScreenshot, still: api.Still) -> None:
    session = call.session()
    _answered_privately(call).reply(Card(kind="result"), session, file=still.file)


def _online_session(call: Call) -> Session:
    """The call's session. A screen is wanted now, so an offline workstation is refused."""
    session = call.session()
    if not (host := call.host(session)).online:
        raise RefusalError("desktop.offline", host=host.name)
    return session


def _answered_privately(call: Call) -> Call:
    """A screen may show anything, so a group gets neither the link nor a picture."""
    access.require_role(call.person, "member")  # which they may have lost since they asked
    return call.answered_privately()


def _stop_all(call: Call) -> None:
    """Stops what the caller may on every workstation, whichever the conversation is on."""
    hosts = {each.host for each in viewings.stoppable_by(call.tx, call.person)}
    for host in hosts or {call.session().host}:
        _stop(call, host)


def _stop(call: Call, host: str, viewing: str = "") -> None:
    for each in viewings.stoppable_by(call.tx, call.person):
        if each.host == host and viewing in ("", each.remote_id):
            viewings.end(call.tx, each, "stopped")
    workstation = tables.hosts.one(call.tx, host)
    call.order(api.StopViewing(viewing=viewing), workstation)
    if not workstation.online:
        viewings.show_stops(call.tx, workstation, call.person.id)
