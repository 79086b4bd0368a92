"""The card that ends a turn."""

from cards.card import Button, Card, Tone
from cards.markdown import parse
from cards.tree import Blocks, Code, plain
from cards.wording import Words
from gateway.model import Host, Session, Turn
from gateway.store.rows import Document
from gateway.views import review, spending
from gateway.views.phrases import Rows, dotted, duration, explain, whereabouts
from gateway.views.progress import quoted
from host_agent.api.events import Outcome, TurnEnded
from host_agent.api.values import Usage

# Past these many characters a text comes as a file, with an excerpt on the card.
LONG_ANSWER = 12_000
LONG_OUTPUT = 3_000
EXCERPT = 1_200

TONES: dict[Outcome, Tone] = {
    "done": "success",
    "failed": "failure",
    "stopped": "neutral",
    "interrupted": "attention",
}


def result_card(
    words: Words, turn: Turn, ended: TurnEnded, session: Session, host: Host
) -> tuple[Card, Document | None]:
    if ended.outcome == "stopped" and turn.started_at is None and not ended.problem:
        return Card(words("turn.cancelled"), quoted(turn), kind="result"), None
    if ended.steered:
        return Card(words("turn.steered"), quoted(turn)), None
    body, document = _answer(words, ended)
    if ended.problem:
        body += explain(words, ended.problem)
    elif ended.outcome == "interrupted":
        body += (plain(words("turn.interrupted_why")),)
    if ended.outcome == "interrupted" or turn.started_at is None:
        body += quoted(turn, 300)
    again = words("turn.run_again" if turn.shell or session.is_shell_on(host) else "turn.resume")
    resume = ((Button(again, f"resume {turn.id}", "primary"),),)
    buttons = (
        *(resume if ended.outcome == "interrupted" else ()),
        *_accepting(words, turn, ended, host),
        *spending.buttons(words, turn, ended),
        *review.buttons(words, turn, ended, session),
    )
    took = duration(words, ended.seconds) if ended.seconds else ""
    card = Card(
        words(f"turn.{ended.outcome}"),
        body + review.summary(words, ended),
        footer=dotted(whereabouts(host, session), took, *_spend(words, ended.usage)),
        buttons=buttons,
        kind="result",
        tone=TONES[ended.outcome],
    )
    return card, document


def _accepting(words: Words, turn: Turn, ended: TurnEnded, host: Host) -> Rows:
    offered = host.offer.modes if ended.plan and host.offer else ()
    modes = [mode for mode in offered if mode in ("ask", "auto")]
    return tuple((Button(words(f"setup.go_ahead_{m}"), f"go-ahead {turn.id} {m}"),) for m in modes)


def _answer(words: Words, ended: TurnEnded) -> tuple[Blocks, Document | None]:
    text = ended.answer
    if not text.strip():
        silent = ended.verbatim and ended.outcome == "done"
        return (plain(words("turn.no_output")),) if silent else (), None
    if ended.verbatim and len(text) > LONG_OUTPUT:
        ending = Code("…" + text[-EXCERPT:].rstrip())
        return (ending, plain(words("turn.output_in_file"))), Document("output.txt", text)
    if ended.verbatim:
        return (Code(text.rstrip()),), None
    if len(text) > LONG_ANSWER:
        opening = parse(text[:EXCERPT].rsplit("\n", 1)[0])
        return (*opening, plain(words("turn.answer_in_file"))), Document("answer.md", text)
    return parse(text), None


def _spend(words: Words, usage: Usage | None) -> tuple[str, ...]:
    if usage is None:
        return ()
    tokens = words(
        "turn.tokens",
        read=spending.count(usage.input_tokens),
        wrote=spending.count(usage.output_tokens),
    )
    return tokens, spending.price(words, usage.cost_usd)
