"""`/file`."""

from posixpath import dirname, join

from cards.card import Button, Card
from cards.tree import plain
from gateway.calls import Call, command, reply_to
from gateway.views.phrases import rows, shorten
from host_agent.api.files import Fetched, FetchPath

QUOTES = "\"'`“”‘’「」"


@command("file", "work")
def file(call: Call, path: str) -> None:
    _fetch(call, path.strip(QUOTES).replace("／", "/").replace("。", "."), 0)


@command("browse", None)
def browse(call: Call, argument: str) -> None:
    skip, _, path = argument.partition(" ")
    _fetch(call, path, int(skip))


@command("send_secret", None)
def send_secret(call: Call, path: str) -> None:
    _fetch(call, path, 0, confirmed=True)


@command("send_secret_privately", None)
def send_secret_privately(call: Call, path: str) -> None:
    _fetch(call.within(call.session().id).turn_private(), path, 0, confirmed=True)


@reply_to(FetchPath)
def fetched(call: Call, order: FetchPath, found: Fetched) -> None:
    words, session = call.words, call.session()
    if found.secret:
        call.reply(_question(call, found.path), session)
        return
    if found.matches:
        choices = [Button(shorten(path, 40), f"browse 0 {path}") for path in found.matches]
        which = words("file.which", name=shorten(found.path))
        call.reply(Card(which, buttons=rows(choices)), session)
        return
    if found.file:
        call.reply(Card(kind="result"), session, file=found.file)
        return
    buttons = [
        Button(shorten(name, 40), f"browse 0 {join(found.path, name)}") for name in found.names
    ]
    if found.more:
        following = f"browse {order.skip + len(found.names)} {found.path}"
        buttons.append(Button(words("file.more", n=found.more), following))
    if found.path != ".":
        buttons.append(Button(words("file.up"), f"browse 0 {dirname(found.path)}"))
    title = found.path if found.path != "." else session.setup_on(call.host(session)).project
    body = () if found.names else (plain(words("file.empty_folder")),)
    call.reply(Card(f"{shorten(title or '')}/", body, buttons=rows(buttons)), session)


def _question(call: Call, path: str) -> Card:
    words, direct = call.words, call.place.direct
    buttons = [Button(words("file.send"), f"send_secret {path}", "primary")]
    if not direct:
        buttons = [
            Button(words("file.send_privately"), f"send_secret_privately {path}", "primary"),
            Button(words("file.send_to_all"), f"send_secret {path}", "danger"),
        ]
    who = plain(words("file.secret_direct" if direct else "file.secret_group", name=path))
    title = words("file.secret", name=shorten(path))
    return Card(title, (who,), buttons=rows(buttons), tone="attention")


def _fetch(call: Call, path: str, skip: int, *, confirmed: bool = False) -> None:
    session = call.session()
    call.order(FetchPath, session, path=path, skip=skip, confirmed=confirmed, setup=session.setup)
