"""How plans plug into the gateway."""

from gateway.features import Feature
from gateway.features.plans import commands

FEATURE = Feature([commands])
