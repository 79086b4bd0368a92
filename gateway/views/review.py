from cards.card import Button
from cards.tree import Blocks
from cards.wording import Words
from gateway.model import Session, Turn
from host_agent.api.events import TurnEnded


def summary(words: Words, ended: TurnEnded) -> Blocks:
    return ()


def buttons(
    words: Words, turn: Turn, ended: TurnEnded, session: Session
) -> tuple[tuple[Button, ...], ...]:
    return ()
