"""How review plugs into the gateway."""

from dataclasses import replace

from cards.card import Card
from cards.wording import Words
from gateway.features import Feature
from gateway.features.review import diff_commands, undo_commands, views, worktree_commands
from gateway.model import Session, Turn
from gateway.store.hooks import Hooks
from host_agent.api.events import TurnEnded


class ReviewHooks(Hooks):
    def add_to_result(
        self, words: Words, card: Card, turn: Turn, ended: TurnEnded, session: Session
    ) -> Card:
        buttons = card.buttons + views.buttons(words, turn, ended, session)
        return replace(card, body=card.body + views.summary(words, ended), buttons=buttons)


FEATURE = Feature([diff_commands, undo_commands, worktree_commands], ReviewHooks())
