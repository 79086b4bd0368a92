"""How plans plug into the gateway."""

from dataclasses import replace
from cards.card import Card
from cards.wording import Words
from gateway.features import Feature, Runtime
from gateway.model import Host, Person, Session, Turn
from gateway.store.hooks import Hooks
from gateway.store.transaction import Tx
from host_agent.api.events import TurnEnded
from gateway.features.plans import commands


FEATURE = Feature([commands])
