"""`/share`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cards.card import Card
from cards.tree import plain
from cards.wording import Words
from gateway import typed
from gateway.calls import Call, command, on_press, reply_to
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Host, RefusalError
from gateway.people import access, people
from gateway.store import tables
from gateway.upkeep import removal
from gateway.views.actions import ButtonAction
from gateway.views.phrases import dotted, duration, listed, notice, rows
from host_agent.api.invokes import Receipt
from host_agent.api.sharing import SetShare
from host_agent.api.values import RIGHTS, Right, Share

HERE = ("here", "本群")
OFF = ("off", "none", "stop")
WORD = re.compile(r"[0-9.]+ (?:[smhd]|sec\w*|min\w*|hours?|days?)\b|\S+", re.IGNORECASE)


@dataclass
class Terms:
    """What follows the name."""

    project: str = ""
    rights: set[Right] = field(default_factory=set)
    seconds: float = 0
    off: bool = False


class EndShare(ButtonAction, frozen=True):
    kind = "unshare"
    host: str
    share: Share


@command("share", "people")
def share(call: Call, argument: str) -> None:
    """`WHO [PROJECT] [prompt] [approve] [TIME]`, the last four in any order."""
    if not argument:
        _list(call)
        return
    who, *rest = typed.name(argument).replace(",", " ").split() or [""]
    session = call.session()
    host = call.host(session)
    if host.owner != call.person.id:
        raise RefusalError("problem.not_owner", owner=host.owner)
    terms = _terms(rest, host)
    project = terms.project or session.setup_on(host).project or ""
    whose = Share.model_validate({"project": project} | _whom(call, who))
    present = removal.share_as_ordered(call.tx, host, whose)
    if terms.off:
        left = tuple(r for r in present.rights if terms.rights and r not in terms.rights)
        if not left:
            _end(call, host, whose)
            return
        wanted = present.model_copy(update={"rights": left})
    else:
        wanted = _widened(call, present, terms)
    call.order(SetShare(share=wanted), host, in_line=True)


def _terms(written: Sequence[str], host: Host) -> Terms:
    terms, projects = Terms(), host.offer.projects if host.offer else ()
    for word in WORD.findall(" ".join(written)):
        if right := next((each for each in RIGHTS if each == typed.word(word)), None):
            terms.rights.add(right)
        elif not terms.project and (named := typed.choose(word, projects)):
            terms.project = named
        elif seconds := typed.seconds(word):
            terms.seconds += seconds
        elif typed.word(word) in OFF:
            terms.off = True
        elif typed.word(word) not in ("for", "and"):
            raise RefusalError("share.not_understood", word=word[:40])
    if terms.off and terms.seconds:
        raise RefusalError("share.usage")
    return terms


def _widened(call: Call, present: Share, terms: Terms) -> Share:
    """What is not named stays as it is. A share has one end, which holds for all its rights."""
    if terms.seconds and terms.rights and not terms.rights.issuperset(present.rights):
        raise RefusalError("share.one_end", share=_describe(call, call.words, present))
    rights = tuple(sorted({*present.rights, *terms.rights}))
    until = call.tx.now + terms.seconds if terms.seconds else present.until
    return present.model_copy(update={"rights": rights or ("prompt",), "until": until})


@on_press(EndShare)
def unshare(call: Call, action: EndShare) -> None:
    _end(call, tables.hosts.one(call.tx, action.host), action.share)


@reply_to(SetShare)
def shared(call: Call, order: SetShare, _receipt: Receipt) -> None:
    share = order.share
    key = "share.given" if share.rights else "share.taken"
    call.say(key, share=_describe(call, call.words, share))
    guest = tables.people.get(call.tx, share.person)
    if guest and guest.home:
        to = Audience.of(guest, guest.home)
        said = to.words(f"{key}_you", owner=call.person.id, share=_describe(call, to.words, share))
        desired.post(call.tx, to, notice(said))


def _whom(call: Call, who: str) -> dict[str, str]:
    if typed.word(who) not in HERE:
        return {"person": people.named(call.tx, who).id}
    if call.place.direct:
        raise RefusalError("share.here_needs_group")
    return {"chat": call.place.chat_id}


def _end(call: Call, host: Host, ending: Share) -> None:
    if not removal.end_share(call.tx, host, ending, call.place):
        raise RefusalError("share.none_such")
    if not host.online:
        ended = ending.model_copy(update={"rights": ()})
        call.say("share.taken", share=_describe(call, call.words, ended))


def _list(call: Call) -> None:
    words = call.words
    shares = [
        (host, each)
        for host in access.owned(call.tx, call.person)
        for each in (host.offer.shares if host.offer else ())
        if each.lasts(call.tx.now)
    ]
    lines = [dotted(host.name, _describe(call, words, each)) for host, each in shares]
    buttons = [
        EndShare(host=host.id, share=each).button(words("share.end_nth", n=n))
        for n, (host, each) in enumerate(shares, 1)
    ]
    body = listed(lines, start=1) if lines else plain(words("share.none"))
    card = Card(words("share.title"), (body, plain(words("share.usage"))), buttons=rows(buttons))
    call.reply_privately(card)


def _describe(call: Call, words: Words, share: Share) -> str:
    whom = share.person or words("share.group", chat=share.chat)
    rights = " + ".join(words(f"share.{right}") for right in share.rights)
    minutes = share.until and max(1, round((share.until - call.tx.now) / 60))
    left = words("share.left", time=duration(words, minutes * 60)) if minutes and rights else ""
    return dotted(share.project, whom, rights, left)
