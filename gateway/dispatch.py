"""Decides what a known person's text or press means, and calls it."""

from dataclasses import replace

from cards.card import Button, Card
from cards.tree import plain
from channels.protocol import Message
from gateway import access, board, decisions, prompts, restore, typed
from gateway.calls import Call
from gateway.delivery.adapt import PICK, PICK_LENGTH, numbered
from gateway.model import RefusalError
from gateway.store import tables


def message(call: Call, sent: Message, *, has_buttons: bool) -> None:
    text = typed.clean(sent.text)
    if (typed.command(text) or text.isdigit()) and restore.predates(call.tx, sent.sent_at):
        raise RefusalError("restore.sent_before")
    if parsed := typed.command(text):
        if sent.attachments and not sent.quoted:
            raise RefusalError("chat.command_with_files")
        _command(call, *parsed, text)
        return
    if not has_buttons and (button := _numbered_button(call, text)):
        press(call, button.id)
        return
    access.require_role(call.person, "member")
    if sent.attachments:
        prompts.submit_message(call, sent, text)
    elif not text and not sent.quoted:
        raise RefusalError("chat.empty")
    elif not (text and decisions.answer_in_words(call, text)):
        decisions.refuse_bare_verdict(call, text)
        prompts.submit_message(call, sent, text)


def press(call: Call, button: str, text: str = "") -> None:
    if not (meaning := tables.meanings.get(call.tx, button)):
        raise RefusalError("chat.stale_button")
    if meaning.person not in (None, call.person.id):
        raise RefusalError("chat.not_your_button", owner=meaning.person)
    name, _, argument = meaning.command.partition(" ")
    command = call.about.commands[name]
    access.require_role(call.person, command.role)
    pressed = replace(call, bound=meaning.session, origin="" if text else f"button {meaning.id}")
    command.run(pressed, f"{argument} {typed.clean(text)}".strip())


def _command(call: Call, name: str, argument: str, text: str) -> None:
    if name == PICK:
        press(call, _picked(call, argument))
        return
    typeable = {name: each for name, each in call.about.commands.items() if each.area}
    # Some platforms send /start when a chat is first opened.
    if command := typeable.get("help" if name == "start" else name):
        access.require_role(call.person, command.role)
        command.run(call, argument)
        return
    session = call.existing_session()
    if own := typed.choose(name, session.commands if session else ()):
        access.require_role(call.person, "member")
        prompts.submit(call, f"/{own} {argument}".strip(), slash=True)
        return
    words = call.words
    buttons = [Button(words("chat.send_as_prompt"), f"prompt {text}")]
    if meant := typed.nearest(name, typeable):
        said = words("chat.did_you_mean", name=name, meant=meant)
        buttons.insert(0, Button(words.prefix + meant, f"{meant} {argument}", "primary"))
    else:
        said = words("chat.unknown_command", name=name)
    call.reply(Card(body=(plain(said),), buttons=(tuple(buttons),)))


def _picked(call: Call, written: str) -> str:
    meanings, code = tables.meanings, typed.word(written).upper()
    if len(code) != PICK_LENGTH:
        return ""
    found = meanings.find(call.tx, meanings.keyed(code))
    mine = [
        m.id for m in found if tables.postings.one(call.tx, m.posting).channel == call.place.channel
    ]
    return mine[0] if len(mine) == 1 else ""


def _numbered_button(call: Call, text: str) -> Button | None:
    """A bare number picks from the chat's last card, never from one further up."""
    postings = tables.postings
    here = postings.c.channel == call.place.channel, postings.c.chat == call.place.chat
    last = postings.first(call.tx, *here, ~postings.c.retired, by=(postings.c.position.desc(),))
    buttons = numbered(last.card) if last and board.was_seen(call.tx, last.id, call.sent_at) else []
    picked = typed.numbers(text, len(buttons))
    return buttons[picked[0]] if len(picked) == 1 else None
