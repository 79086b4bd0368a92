"""The card that ends a turn."""

from collections.abc import Sequence

from cards.card import Card, Tone
from cards.tree import plain
from cards.wording import Words
from gateway.model import Host, Session, Turn
from gateway.store.hooks import Hooks
from gateway.store.rows import Document
from gateway.views import speech
from gateway.views.actions import ButtonAction, GoAhead, ResumeTurn
from gateway.views.phrases import Rows, count, dotted, duration, explain, price
from gateway.views.progress import answered_by, quoted
from host_agent.api.events import Outcome, TurnEnded
from host_agent.api.values import Usage

TONES: dict[Outcome, Tone] = {
    "done": "success",
    "failed": "failure",
    "stopped": "neutral",
    "interrupted": "attention",
}


class RetryTurn(ButtonAction, frozen=True):
    """Sends a failed turn's prompt again."""

    kind = "retry"
    turn: str
    resumes: bool  # its host has kept it, with all that joined it there


def result_card(
    features: Sequence[Hooks],
    words: Words,
    turn: Turn,
    ended: TurnEnded,
    session: Session,
    host: Host,
    where: str,
) -> tuple[Card, Document | None]:
    if ended.outcome == "stopped" and turn.started_at is None and not ended.problem:
        return Card(words("turn.cancelled"), quoted(turn), footer=where, kind="result"), None
    if ended.steered:
        return Card(words("turn.steered"), quoted(turn), footer=where), None
    body, document = speech.answer(words, ended)
    if ended.problem:
        body += explain(words, ended.problem)
    elif ended.outcome == "interrupted":
        body += (plain(words("turn.interrupted_why")),)
    if names_prompt(turn, ended):
        body += quoted(turn, 300)
    buttons = (
        *_again(words, turn, ended, is_command=turn.shell or session.is_shell_on(host)),
        *_go_ahead_buttons(words, turn, ended, host),
    )
    took = duration(words, ended.seconds) if ended.seconds else ""
    card = Card(
        words(f"turn.{ended.outcome}"),
        body,
        footer=dotted(where, took, answered_by(words, turn), *_spend(words, ended.usage)),
        buttons=buttons,
        kind="result",
        tone=TONES[ended.outcome],
    )
    for hooks in features:
        card = hooks.add_to_result(words, card, turn, ended, session)
    return card, document


def names_prompt(turn: Turn, ended: TurnEnded) -> bool:
    return ended.outcome in ("interrupted", "failed") or turn.started_at is None


def _again(words: Words, turn: Turn, ended: TurnEnded, *, is_command: bool) -> Rows:
    if ended.outcome == "interrupted":
        label = words("turn.run_again" if is_command else "turn.resume")
        return ((ResumeTurn(turn=turn.id).button(label, "primary"),),)
    if ended.outcome == "failed" and (ended.resumable or turn.origin or turn.job or turn.text):
        return ((RetryTurn(turn=turn.id, resumes=ended.resumable).button(words("turn.retry")),),)
    return ()


def _go_ahead_buttons(words: Words, turn: Turn, ended: TurnEnded, host: Host) -> Rows:
    offered = host.offer.modes if ended.plan and host.offer else ()
    modes = [mode for mode in offered if mode in ("ask", "auto", "confined")]
    return tuple(
        (GoAhead(turn=turn.id, mode=m).button(words(f"setup.go_ahead_{m}")),) for m in modes
    )


def _spend(words: Words, usage: Usage | None) -> tuple[str, ...]:
    if usage is None:
        return ()
    tokens = words("turn.tokens", read=count(usage.input_tokens), wrote=count(usage.output_tokens))
    return tokens, price(words, usage.cost_usd)
