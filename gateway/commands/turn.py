"""`/sh`, `/steer`, `/stop` and `/queue`, and the buttons on a turn's cards."""

from dataclasses import replace

from cards.card import Button, Card
from cards.tree import Items, plain
from gateway import typed
from gateway.calls import Call, command, prompts, reply_to
from gateway.delivery import desired
from gateway.model import UNFINISHED, RefusalError, Turn
from gateway.people import access
from gateway.sessions import turns
from gateway.store import tables
from gateway.views.phrases import rows, shorten
from gateway.views.progress import cancel_all
from host_agent.api.invokes import Receipt
from host_agent.api.terminal import StopTerminals

LISTED = 20


@command("sh", "work")
def shell(call: Call, line: str) -> None:
    if not line:
        raise RefusalError("turn.sh_usage")
    prompts.submit(call, line, shell=True)


@command("prompt", None)
def send_as_prompt(call: Call, text: str) -> None:
    """Sends what looked like a command as it is. The agent may know it, or take it as text."""
    prompts.submit(call, text, slash=text.startswith("/"))


@command("steer", "session")
def steer(call: Call, text: str) -> None:
    if not text:
        raise RefusalError("turn.steer_usage")
    prompts.submit(call, text, steers=True)


@command("stop", "session")
def stop(call: Call, _argument: str) -> None:
    had_work = _stop_features(call)
    if stopping := _unfinished(call):
        prompts.stop(call, stopping)
    elif (session := call.session_here()) and session.terminals:
        call.order(StopTerminals, session)
    elif not had_work:
        raise RefusalError("turn.nothing_to_stop")


@reply_to(StopTerminals)
def terminals_stopped(call: Call, _order: StopTerminals, _receipt: Receipt) -> None:
    call.say("turn.terminals_stopped")


@command("halt", None)
def halt(call: Call, turn_id: str) -> None:
    """Stop on a running turn also cancels what is queued behind it, as `/stop` does."""
    turn = tables.turns.get(call.tx, turn_id)
    if not turn or turn.phase not in UNFINISHED:
        raise RefusalError("turn.already_over")
    behind = _unfinished(call.within(turn.session)) if turn.phase == "running" else []
    prompts.stop(call, behind if turn in behind else [turn])


@command("queue", "session")
def queue(call: Call, argument: str) -> None:
    clears = typed.word(argument) == "clear"
    if not (clears or typed.says_nothing(argument)):
        raise RefusalError("turn.queue_usage")
    waiting = [turn for turn in _unfinished(call) if turn.phase != "running"]
    if not waiting:
        raise RefusalError("turn.queue_empty")
    if clears and not call.origin.startswith("button"):  # an old card cannot know what waits now
        prompts.stop(call, waiting, only_queued=True)
        return
    words, listed = call.words, waiting[:LISTED]
    body = Items(tuple((plain(shorten(turn.text, 120) or "…"),) for turn in listed), start=1)
    buttons = [
        Button(words("turn.cancel_nth", n=n), f"halt {t.id}") for n, t in enumerate(listed, 1)
    ]
    buttons.append(cancel_all(words, waiting))
    call.reply(
        Card(words("turn.queue", n=len(waiting)), (body,), buttons=rows(buttons)), call.session()
    )


@command("cancel-all", None)
def cancel_listed(call: Call, turn_ids: str) -> None:
    listed = [turn for turn in _unfinished(call) if turn.id in turn_ids.split()]
    if not (waiting := [turn for turn in listed if turn.phase != "running"]):
        raise RefusalError("turn.none_waits")
    prompts.stop(call, waiting, only_queued=True)


@command("run", None)
def run_held(call: Call, turn_ids: str) -> None:
    listed = [_turn(call, turn_id) for turn_id in turn_ids.split()]
    if not (held := [turn for turn in listed if turn.phase == "held"]):
        raise RefusalError("turn.not_held")
    for turn in held:
        turns.release(call.tx, turn)


@command("resume", None)
def resume(call: Call, turn_id: str) -> None:
    turn, origin = _turn(call, turn_id), f"resume {turn_id}"
    if tables.turns.count(call.tx, tables.turns.c.origin == origin):
        raise RefusalError("turn.already_resumed")
    prompts.submit(replace(call, origin=origin), turn.text, resumes=turn.id, shell=turn.shell)
    desired.close(call.tx, turns.result_key(turn), call.words("turn.resumed", who=call.person.id))


def _stop_features(call: Call) -> bool:
    """Whether any of them had something running."""
    session = call.session_here()
    if not (session and access.may(call.tx, call.person, call.place, session, "prompt")):
        return False
    stopped = [hook.run(call, session) for hook in call.about.handlers.stops]
    return any(stopped)


def _unfinished(call: Call) -> list[Turn]:
    """Of this session. Someone who can no longer use it still has their own."""
    if not (session := call.session_here()):
        return []
    every = turns.unfinished(call.tx, tables.turns.c.session == session.id)
    own = [turn for turn in every if turn.person == call.person.id]
    if own and not access.may(call.tx, call.person, call.place, session, "prompt"):
        return own
    access.require_use(call.tx, call.person, call.place, session)
    return every


def _turn(call: Call, turn_id: str) -> Turn:
    call.require_session("chat.stale_button")
    if not (turn := tables.turns.get(call.tx, turn_id)):
        raise RefusalError("chat.stale_button")
    return turn
