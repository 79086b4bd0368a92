"""How the list of skills plugs into the gateway."""

from gateway.features import Feature
from gateway.features.skills import commands

FEATURE = Feature([commands])
