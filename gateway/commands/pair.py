"""`/pair`."""

from cards.card import Card
from cards.tree import Blocks, Code, plain
from gateway.calls import Call, command
from gateway.people import roster
from relay.connection import is_loopback


@command("pair", "people")
def pair(call: Call, _argument: str) -> None:
    words, gateway = call.words, call.gateway
    private = call.person.in_private(call.place)
    invite = roster.invite(call.tx, gateway.relay_url, gateway.peer, call.person.id, private)
    body: Blocks = (plain(words("pair.how")), Code(f"orcalink pair {invite}", "bash"))
    if is_loopback(gateway.relay_url):
        body += (plain(words("pair.only_local")),)
    call.reply_privately(Card(words("pair.title"), body, footer=words("pair.lasts")))
