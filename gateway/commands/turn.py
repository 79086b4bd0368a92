"""`/sh`, `/steer`, `/stop` and `/queue`, and the buttons on a turn's cards."""

from cards.card import Card
from gateway import typed
from gateway.calls import Call, command, on_press, prompts, reply_to
from gateway.model import UNFINISHED, RefusalError, Turn
from gateway.people import access
from gateway.sessions import turns
from gateway.store import tables
from gateway.views.actions import CancelTurns, ResumeTurn, RunHeld, SendPrompt, StopTurn
from gateway.views.phrases import listed, rows, shorten
from gateway.views.progress import TryTurnsNow, cancel_all
from gateway.views.result import RetryTurn
from host_agent.api.invokes import Receipt
from host_agent.api.limits import TryNow
from host_agent.api.terminal import StopTerminals

LISTED = 20


@command("sh", "work")
def shell(call: Call, line: str) -> None:
    if not line:
        raise RefusalError("turn.sh_usage")
    prompts.submit(call, line, shell=True)


@on_press(SendPrompt)
def send_as_prompt(call: Call, action: SendPrompt) -> None:
    """Sends what looked like a command as it is. The agent may know it, or take it as text."""
    prompts.submit(call, action.text, slash=action.text.startswith("/"))


@command("steer", "session")
def steer(call: Call, text: str) -> None:
    if not text:
        raise RefusalError("turn.steer_usage")
    if call.message and prompts.has_enclosures(call.message):  # a running turn takes only text
        prompts.submit_message(call, call.message, text)
    else:
        prompts.submit(call, text, steers=True)


@command("stop", "session")
def stop(call: Call, _argument: str) -> None:
    had_work = _stop_features(call)
    if stopping := _unfinished(call):
        prompts.stop(call, stopping)
    elif (session := call.session_here()) and session.terminals:
        call.order(StopTerminals(), session)
    elif not had_work:
        raise RefusalError("turn.nothing_to_stop")


@reply_to(StopTerminals)
def terminals_stopped(call: Call, _order: StopTerminals, _receipt: Receipt) -> None:
    call.say("turn.terminals_stopped")


@on_press(StopTurn)
def stop_turn(call: Call, action: StopTurn) -> None:
    """Stop on a running turn also cancels what is queued behind it, as `/stop` does."""
    turn = tables.turns.get(call.tx, action.turn)
    if not turn or turn.phase not in UNFINISHED:
        raise RefusalError("turn.already_over")
    behind = _unfinished(call.within(turn.session)) if turn.phase == "running" else []
    prompts.stop(call, behind if turn in behind else [turn])


@command("queue", "session")
def queue(call: Call, argument: str) -> None:
    clears = typed.word(argument) == "clear"
    if not (clears or typed.says_nothing(argument)):
        raise RefusalError("turn.queue_usage")
    if not (waiting := _waiting(call)):
        raise RefusalError("turn.queue_empty")
    if clears and not call.origin.startswith("button"):  # an old card cannot know what waits now
        prompts.stop(call, waiting, only_queued=True)
        return
    words, first = call.words, waiting[:LISTED]
    body = listed((shorten(turn.text, 120) or "…" for turn in first), start=1)
    buttons = [
        StopTurn(turn=t.id).button(words("turn.cancel_nth", n=n)) for n, t in enumerate(first, 1)
    ]
    buttons.append(cancel_all(words, waiting))
    card = Card(words("turn.queue", n=len(waiting)), (body,), buttons=rows(buttons))
    call.reply(card, call.session())


@on_press(CancelTurns)
def cancel_listed(call: Call, action: CancelTurns) -> None:
    if not (waiting := [turn for turn in _waiting(call) if turn.id in action.turns]):
        raise RefusalError("turn.none_waits")
    prompts.stop(call, waiting, only_queued=True)


@on_press(RunHeld)
def run_held(call: Call, action: RunHeld) -> None:
    named = [prompts.turn_of_button(call, turn_id) for turn_id in action.turns]
    if not (held := [turn for turn in named if turn.phase == "held"]):
        raise RefusalError("turn.not_held")
    for turn in held:
        turns.release(call.tx, turn)


@on_press(ResumeTurn)
def resume_turn(call: Call, action: ResumeTurn) -> None:
    prompts.resume(call, action.turn)


@on_press(RetryTurn)
def retry_turn(call: Call, action: RetryTurn) -> None:
    prompts.retry(call, action.turn, resumes=action.resumes)


@on_press(TryTurnsNow)
def try_now(call: Call, action: TryTurnsNow) -> None:
    for session in prompts.waiting_by_session(call, action.turns):
        there = call.within(session)
        there.order(TryNow(), there.session())


def _unfinished(call: Call) -> list[Turn]:
    """The session's unfinished turns. Someone who can no longer use it gets their own."""
    if not (session := call.session_here()):
        return []
    every = turns.unfinished(call.tx, tables.turns.c.session == session.id)
    own = [turn for turn in every if turn.person == call.person.id]
    if own and not access.may(call.tx, call.person, call.place, session, "prompt"):
        return own
    access.require_use(call.tx, call.person, call.place, session)
    return every


def _waiting(call: Call) -> list[Turn]:
    return [turn for turn in _unfinished(call) if turn.phase != "running"]


def _stop_features(call: Call) -> bool:
    """Whether any of them had something running."""
    session = call.session_here()
    if not (session and access.may(call.tx, call.person, call.place, session, "prompt")):
        return False
    stopped = [hook.run(call, session) for hook in call.gateway.handlers.stops]
    return any(stopped)
