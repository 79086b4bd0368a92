from cards.card import Button
from cards.wording import Words
from gateway.model import Turn
from host_agent.api.events import TurnEnded


def buttons(words: Words, turn: Turn, ended: TurnEnded) -> tuple[tuple[Button, ...], ...]:
    return ()
