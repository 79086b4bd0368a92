"""`/file`."""

from posixpath import dirname, join

from cards.card import Card
from cards.tree import plain
from gateway.calls import Call, command, on_press, reply_to
from gateway.views.actions import ButtonAction
from gateway.views.phrases import rows, shorten
from host_agent.api.files import Fetched, FetchPath

QUOTES = "\"'`“”‘’「」"


class Browse(ButtonAction, frozen=True):
    kind = "browse"
    path: str = ""
    skip: int = 0  # names of a folder that earlier cards have listed


class SendSecret(ButtonAction, frozen=True):
    """Confirms that a file of credentials is wanted."""

    kind = "send_secret"
    path: str
    privately: bool = False


@command("file", "work")
def file(call: Call, path: str) -> None:
    _fetch(call, path.strip(QUOTES).replace("／", "/").replace("。", "."), 0)


@on_press(Browse)
def browse(call: Call, action: Browse) -> None:
    _fetch(call, action.path, action.skip)


@on_press(SendSecret)
def send_secret(call: Call, action: SendSecret) -> None:
    if action.privately:
        call = call.within(call.session().id).answered_privately()
    _fetch(call, action.path, 0, confirmed=True)


@reply_to(FetchPath)
def fetched(call: Call, order: FetchPath, found: Fetched) -> None:
    words, session = call.words, call.session()
    if found.secret:
        call.reply(_question(call, found.path), session)
        return
    if found.matches:
        choices = [Browse(path=path).button(shorten(path, 40)) for path in found.matches]
        which = words("file.which", name=shorten(found.path))
        call.reply(Card(which, buttons=rows(choices)), session)
        return
    if found.file:
        call.reply(Card(kind="result"), session, file=found.file)
        return
    buttons = [
        Browse(path=join(found.path, name)).button(shorten(name, 40)) for name in found.names
    ]
    if found.more:
        following = Browse(path=found.path, skip=order.skip + len(found.names))
        buttons.append(following.button(words("file.more", n=found.more)))
    if found.path != ".":
        buttons.append(Browse(path=dirname(found.path)).button(words("file.up")))
    title = found.path if found.path != "." else session.setup_on(call.host(session)).project
    body = () if found.names else (plain(words("file.empty_folder")),)
    call.reply(Card(f"{shorten(title or '')}/", body, buttons=rows(buttons)), session)


def _question(call: Call, path: str) -> Card:
    words, direct = call.words, call.place.direct
    buttons = [SendSecret(path=path).button(words("file.send"), "primary")]
    if not direct:
        buttons = [
            SendSecret(path=path, privately=True).button(words("file.send_privately"), "primary"),
            SendSecret(path=path).button(words("file.send_to_all"), "danger"),
        ]
    who = plain(words("file.secret_direct" if direct else "file.secret_group", name=path))
    title = words("file.secret", name=shorten(path))
    return Card(title, (who,), buttons=rows(buttons), tone="attention")


def _fetch(call: Call, path: str, skip: int, *, confirmed: bool = False) -> None:
    session = call.session()
    call.order(FetchPath(path=path, skip=skip, confirmed=confirmed, setup=session.setup), session)
