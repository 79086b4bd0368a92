"""How usage plugs into the gateway."""

from dataclasses import replace
from functools import partial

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
        raising, topic = partial(views.Raise, turn=turn.id), views.topic(turn.id)
        row = views.raise_row(words, ended.problem, raising, topic)
        return replace(card, buttons=card.buttons + row)


FEATURE = Feature([commands], UsageHooks())
