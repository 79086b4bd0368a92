"""How usage plugs into the gateway."""

from dataclasses import replace

from cards.card import Card
from cards.wording import Words
from gateway.features import Feature
from gateway.features.usage import commands, views
from gateway.model import Session, Turn
from gateway.store.hooks import Hooks
from host_agent.api.events import TurnEnded


class UsageHooks(Hooks):
    def add_to_result(
        self, words: Words, card: Card, turn: Turn, ended: TurnEnded, session: Session
    ) -> Card:
        return replace(card, buttons=card.buttons + views.buttons(words, turn, ended))


FEATURE = Feature([commands], UsageHooks())
