"""What there is to say about each of many prompts in a row is said in one card."""

import hashlib
from dataclasses import replace

from cards.card import Card
from cards.text import card_text
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import new_id
from gateway.store.rows import Summary
from gateway.store.tables import desired_cards, summaries
from gateway.store.transaction import Tx
from gateway.views.phrases import MOST_NAMED, QUOTED, naming, shorten

GAP = 3.0  # seconds, after which the same news gets a card of its own
PAUSE = 1.0  # for which a card waits for more


def tell(
    tx: Tx, to: Audience, card: Card, prompt: str = "", *, key: str = "", delay: float = 0
) -> None:
    """Post a card that names this prompt, or add the prompt to its like from a moment ago."""
    summary = add(tx, to, card, prompt, key)
    card = replace(card, body=card.body + naming(to.words, summary.prompts, summary.count))
    show(tx, to, card, summary.desired_card, delay if to.place.edits else PAUSE)


def add(tx: Tx, to: Audience, card: Card, prompt: str, key: str = "") -> Summary:
    """Count a prompt among those that this card is about. People are told apart by `presser`."""
    same = repr((to.place.chat_id, to.place.thread, to.session, to.presser, card_text(card)))
    name = hashlib.sha256(same.encode(errors="replace")).hexdigest()
    summary = summaries.get(tx, name)
    if not (summary and 0 <= tx.now - summary.at < GAP and can_grow(tx, to, summary.desired_card)):
        summary = Summary(name, key or new_id(), (), 0, tx.now)
    prompts = (*summary.prompts, shorten(prompt, QUOTED))[:MOST_NAMED]
    return summaries.save(tx, replace(summary, prompts=prompts, count=summary.count + 1, at=tx.now))


def can_grow(tx: Tx, to: Audience, key: str) -> bool:
    """Whether a change to this card would still be seen."""
    stored = desired_cards.get(tx, key)
    return to.place.edits or not stored or stored.retired or desired.waits(tx, stored)


def show(tx: Tx, to: Audience, card: Card, key: str, delay: float) -> None:
    """Post a card that may grow. Its changes are gathered, since each one spends a send."""
    before = desired_cards.get(tx, key)
    desired.post(tx, to, card, key=key, delay=delay)
    if before and not before.retired and before.card.body != card.body:
        waits = desired.waits(tx, before)
        if (before.shown and not waits) if to.place.edits else waits:
            desired_cards.amend(tx, key, not_before=tx.now + PAUSE)


def close(tx: Tx, key: str) -> None:
    """Add no further prompt to this card."""
    summaries.delete(tx, summaries.c.desired_card == key)


def free(tx: Tx, key: str) -> None:
    """Free a key for a new card. An unsent one that also names other prompts is still sent."""
    if not (stored := desired_cards.get(tx, key)):
        return
    summary = summaries.first(tx, summaries.c.desired_card == key)
    close(tx, key)
    desired.forget(tx, key)
    if summary and summary.count > 1 and not stored.shown:
        desired.post(tx, Audience(stored.place, stored.words, stored.session), stored.card)
