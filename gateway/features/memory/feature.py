"""How memory plugs into the gateway."""

from gateway.features import Feature
from gateway.features.memory import commands

FEATURE = Feature([commands])
