"""`/share`."""

from cards.card import Button, Card
from cards.tree import Items, plain
from cards.wording import Words
from gateway import access, board, people, removal, typed
from gateway.board import Audience
from gateway.calls import Call, command, reply_to
from gateway.model import Host, RefusalError
from gateway.store import tables
from gateway.views.phrases import dotted, duration, notice, rows
from host_agent.api.invokes import Receipt
from host_agent.api.sharing import SetShare
from host_agent.api.values import RIGHTS, Share

HERE = ("here", "本群")
OFF = ("off", "none", "stop")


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
    project, rights, until, off = session.setup_on(host).project, [], None, False
    for word in rest:
        if typed.word(word) in RIGHTS:
            rights.append(typed.word(word))
        elif named := typed.choose(word, host.offer.projects if host.offer else ()):
            project = named
        elif seconds := typed.seconds(word):
            until = call.tx.now + seconds
        elif typed.word(word) in OFF:
            off = True
        elif typed.word(word) != "for":
            raise RefusalError("share.not_understood", word=word[:40])
    wanted = Share.model_validate(
        {"project": project or "", "rights": sorted(set(rights)) or ["prompt"], "until": until}
        | _whom(call, who)
    )
    if off:
        _end(call, host, wanted)
    else:
        call.order(SetShare, host, in_line=True, share=wanted)


@command("unshare", None)
def unshare(call: Call, argument: str) -> None:
    host_id, _, written = argument.partition(" ")
    _end(call, tables.hosts.one(call.tx, host_id), Share.model_validate_json(written))


@reply_to(SetShare)
def shared(call: Call, order: SetShare, _receipt: Receipt) -> None:
    share = order.share
    key = "share.given" if share.rights else "share.taken"
    call.say(key, share=_describe(call, call.words, share))
    guest = tables.people.get(call.tx, share.person)
    if guest and guest.home:
        to = Audience.of(guest, guest.home)
        said = to.words(f"{key}_you", owner=call.person.id, share=_describe(call, to.words, share))
        board.post(call.tx, to, notice(said))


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
    lines = [(plain(dotted(host.name, _describe(call, words, each))),) for host, each in shares]
    buttons = [
        Button(words("share.end_nth", n=n), f"unshare {host.id} {each.model_dump_json()}")
        for n, (host, each) in enumerate(shares, 1)
    ]
    listed = Items(tuple(lines), start=1) if lines else plain(words("share.none"))
    call.reply_privately(
        Card(words("share.title"), (listed, plain(words("share.usage"))), buttons=rows(buttons))
    )


def _describe(call: Call, words: Words, share: Share) -> str:
    whom = share.person or words("share.group", chat=share.chat)
    rights = " + ".join(words(f"share.{right}") for right in share.rights)
    minutes = share.until and max(1, round((share.until - call.tx.now) / 60))
    left = words("share.left", time=duration(words, minutes * 60)) if minutes and rights else ""
    return dotted(share.project, whom, rights, left)
