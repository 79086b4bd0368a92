"""Decides what a known person's text or press means, and calls it."""

from dataclasses import replace
from functools import partial

from cards.card import Button, Card
from cards.tree import plain
from channels.protocol import Message
from gateway import typed
from gateway.calls import Call, Command, GatewayInfo, decisions, prompts
from gateway.delivery import bursts, messages
from gateway.delivery.adapt import PICK, PICK_LENGTH, numbered
from gateway.delivery.desired import Audience
from gateway.model import RefusalError, Turn
from gateway.people import access
from gateway.sessions import replies, turns
from gateway.store import tables
from gateway.store.rows import Bundle
from gateway.store.transaction import Tx
from gateway.upkeep import restore
from gateway.views.actions import RunCommand, SendPrompt
from gateway.views.phrases import notice, shorten


def bundle(call: Call, whole: Bundle, *, has_buttons: bool = True, joint: str = "\n") -> None:
    """Act on what someone wrote, now that no more of it is awaited."""
    tx, sent = call.tx, whole.message
    if not sent.addressed:
        tables.bundles.delete(tx, tables.bundles.c.id == whole.id)
        return
    origin, sent_at = messages.key(call.place, sent.id), sent.sent_at or whole.arrived_at
    call = replace(call, origin=origin, sent_at=sent_at)
    if sent.unread:
        what = ", ".join(call.words(f"unread.{kind}") for kind in dict.fromkeys(sent.unread))
        said = notice(call.words("unread.notice", what=what), "attention")
        bursts.tell(tx, Audience(call.place, call.words, presser=call.person.id), said)
    if whole.turn:
        call.attempt(partial(_late_piece, call, sent, whole.turn, joint))
    elif not sent.unread or typed.clean(sent.text) or sent.attachments or sent.quoted:
        call = as_reply(call, sent)
        call.attempt(partial(_message, call, whole, has_buttons=has_buttons))
    turn = next(iter(tables.turns.having(tx, origin=origin)), None)
    if turn and whole.pieces[1:]:
        for piece in whole.pieces:
            messages.record_piece(tx, messages.key(call.place, piece), turn.id, turn.session)
    # Of its text, only whether there was any matters to a late piece.
    last = replace(sent, text="…" if typed.clean(sent.text) else "")
    first = whole.turn or (turn.id if turn else "")
    tables.bundles.save(tx, replace(whole, message=last, due_at=None, turn=first))


def complete(tx: Tx, gateway: GatewayInfo, waiting: Bundle) -> None:
    """Stop waiting for a further piece."""
    bundle(Call(tx, gateway, tables.people.one(tx, waiting.person), waiting.place), waiting)


def as_reply(call: Call, sent: Message) -> Call:
    """The same call, in the task of whatever the message replies to."""
    found = replies.target(call.tx, call.person, call.place, sent)
    return replace(call, replied=found[0], bound=found[1].id) if found else call


def means_stop(call: Call, sent: Message, text: str) -> bool:
    """Whether it is a bare "Stop" during a turn. As a prompt it would wait for that turn."""
    if not typed.means_stop(text) or not (session := call.session_here()):
        return False
    unfinished = turns.unfinished_in_task(call.tx, session.id)
    busy = any(each.origin != call.origin for each in unfinished)
    return busy and not decisions.is_a_choice(call, sent, text)


def stop(call: Call) -> None:
    _run(call, call.gateway.handlers.commands["stop"], "")


def _message(call: Call, whole: Bundle, *, has_buttons: bool) -> None:
    sent, text = whole.message, typed.clean(whole.message.text)
    with prompts.refusals_name(text):
        prompts.require_length(text)
    parsed = typed.command(text, known=call.gateway.handlers.commands)
    acts_at_once = parsed or text.isdigit() or typed.means_stop(text)
    if acts_at_once and restore.predates(call.tx, sent.sent_at):
        raise RefusalError("restore.sent_before")
    if sent.cut == "exactly":
        _lacks_its_end(call, sent, is_command=parsed is not None)
    if parsed:
        _command(replace(call, message=sent), *parsed, text)
        _account_for_enclosures(call, sent, *parsed)
        return
    forwards = bool(whole.pieces[1:] and sent.quoted and not sent.reply_to)
    only_words = bool(text) and not sent.attachments and not forwards
    if only_words and not has_buttons and (button := _numbered_button(call, sent, text)):
        press(call, button.id)
        return
    if only_words and means_stop(call, sent, text):
        stop(call)
        return
    if not (text or sent.attachments or sent.quoted):
        raise RefusalError("chat.empty")
    with prompts.refusals_name(text):
        access.require_role(call.person, "member")
    if only_words:
        decisions.refuse_verdict_in_reply(call, text)
        with prompts.refusals_name(text):
            call.existing_session()
        if decisions.answer_in_words(call, sent, text):
            return
        decisions.refuse_bare_verdict(call, text)
    prompts.submit_message(call, sent, text)


def _account_for_enclosures(call: Call, sent: Message, name: str, argument: str) -> None:
    """Say so if a command passed over the files or the quotation that came with it."""
    turn = tables.turns.first(call.tx, tables.turns.c.origin == call.origin)
    if not prompts.has_enclosures(sent) or (turn and name in ("new", "steer")):
        return
    if not sent.quoted:
        raise RefusalError("chat.command_with_files")  # which undoes the command
    command = call.gateway.handlers.commands.get(name)
    if not command or (command.area == "more" and argument):  # these start work from their text
        call.say("chat.quotation_left_out")


def _lacks_its_end(call: Call, sent: Message, *, is_command: bool) -> None:
    """Refuse a command or an answer whose end was cut off. A prompt can still get its rest."""
    session = None if is_command else call.existing_session()
    is_line = session is not None and session.is_shell_on(call.host(session))
    if is_command or is_line or decisions.question_for(call, sent):
        with prompts.refusals_name(sent.text):
            raise RefusalError("chat.cut_short")
    if not sent.direct:  # where a platform may keep unmentioned messages from the bot
        call.say("chat.cut_in_group")


def _late_piece(call: Call, sent: Message, turn_id: str, joint: str) -> None:
    """Send on the rest of a prompt. It is never a command or an answer, whatever it looks like."""
    turn = tables.turns.get(call.tx, turn_id)
    with prompts.refusals_name(sent.text):
        access.require_role(call.person, "member")
        if not turn or (sent.text and _runs_as_command(call, turn)):
            raise RefusalError("chat.late_piece")
    if sent.text:  # an edit of the first piece would now lose this one
        messages.record_piece(call.tx, turn.origin, turn.id, turn.session)
    text = sent.text if joint == "" else typed.clean(sent.text)
    prompts.submit_message(call.within(turn.session), sent, text, continues=turn.id, joint=joint)


def _runs_as_command(call: Call, turn: Turn) -> bool:
    session = tables.sessions.one(call.tx, turn.session)
    return turn.shell or session.is_shell_on(call.host(session))


def press(call: Call, button: str, text: str = "") -> None:
    if not (stored := tables.stored_buttons.get(call.tx, button)):
        raise RefusalError("chat.stale_button")
    if stored.person not in (None, call.person.id):
        raise RefusalError("chat.not_your_button", owner=stored.person)
    if not (handler := call.gateway.handlers.presses.get(stored.kind)):  # its feature is gone
        raise RefusalError("chat.stale_button")
    access.require_role(call.person, handler.role)
    origin, entered = "" if text else f"button {stored.id}", typed.clean(text)
    call = replace(call, bound=stored.session, replied=None, origin=origin, entered=entered)
    handler.run(call, handler.action.model_validate_json(stored.fields))


def _command(call: Call, name: str, argument: str, text: str) -> None:
    if name == PICK:
        press(call, _picked(call, argument))
        return
    commands = call.gateway.handlers.commands
    if name == "start":  # some platforms send it, with a payload, when a chat is first opened
        name, argument = "help", ""
    if command := commands.get(name):
        _run(call, command, argument)
        return
    session = call.existing_session()
    if own := typed.choose(name, session.commands if session else ()):
        access.require_role(call.person, "member")
        prompts.submit(call, f"/{own} {argument}".strip(), slash=True)
        return
    words = call.words
    buttons = [SendPrompt(text=text).button(words("chat.send_as_prompt"))]
    if meant := typed.nearest(name, commands):
        said = words("chat.did_you_mean", name=name, meant=meant)
        run = RunCommand(name=meant, argument=argument if commands[meant].takes_argument else "")
        buttons.insert(0, run.button(words.prefix + meant, "primary"))
    else:
        said = words("chat.unknown_command", name=name)
    call.reply(Card(body=(plain(said),), buttons=(tuple(buttons),)), session)


def _run(call: Call, command: Command, argument: str) -> None:
    """Run a command, or ask first if it would pass over words that may change what was meant."""
    access.require_role(call.person, command.role)
    if command.takes_argument:
        command.run(call, argument)
    elif typed.says_nothing(argument):
        command.run(call, "")
    else:
        words, name = call.words, command.name
        buttons = (
            RunCommand(name=name).button(words.prefix + name, "primary"),
            SendPrompt(text=f"{name} {argument}").button(words("chat.send_as_prompt")),
        )
        said = words("chat.takes_no_argument", name=name, words=shorten(argument))
        call.reply(Card(body=(plain(said),), buttons=(buttons,)), call.session_here())


def _picked(call: Call, written: str) -> str:
    buttons, cards, code = tables.stored_buttons, tables.desired_cards, typed.word(written).upper()
    found = buttons.find(call.tx, buttons.keyed(code)) if len(code) == PICK_LENGTH else []
    mine = [b.id for b in found if cards.one(call.tx, b.desired_card).channel == call.place.channel]
    return mine[0] if len(mine) == 1 else ""


def _numbered_button(call: Call, sent: Message, text: str) -> Button | None:
    """The button that a bare number picks, on the chat's last card or the one replied to."""
    cards = tables.desired_cards
    here = cards.c.channel == call.place.channel, cards.c.chat == call.place.chat
    last = cards.first(call.tx, *here, ~cards.c.retired, by=(cards.c.position.desc(),))
    if call.replied:
        last = cards.get(call.tx, call.replied.desired_card)
    buttons = numbered(last.card) if last and call.had_seen(last.id, sent) else []
    picked = typed.numbers(text, len(buttons))
    return buttons[picked[0]] if len(picked) == 1 else None
