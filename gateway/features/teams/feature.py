"""How teams plug into the gateway."""

from gateway.features import Feature
from gateway.features.teams import buttons, commands, replies

FEATURE = Feature([commands, buttons, replies])
