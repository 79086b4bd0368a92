"""`/pair`."""

from urllib.parse import urlsplit

from cards.card import Card
from cards.tree import Blocks, Code, plain
from gateway import roster
from gateway.calls import Call, command


@command("pair", "people")
def pair(call: Call, _argument: str) -> None:
    words, about = call.words, call.about
    private = call.place if call.place.direct else call.person.home
    invite = roster.invite(call.tx, about.relay_url, about.peer, call.person.id, private)
    body: Blocks = (plain(words("pair.how")), Code(f"orcalink pair {invite}", "bash"))
    if urlsplit(about.relay_url).hostname in ("127.0.0.1", "localhost", "::1"):
        body += (plain(words("pair.only_local")),)
    call.reply_privately(Card(words("pair.title"), body, footer=words("pair.lasts")))
