"""How teams plug into the gateway."""

from gateway.features import Feature
from gateway.features.teams import commands

FEATURE = Feature([commands])
