"""Imported by the process that the others are forked from: all that they would import."""

import gc
import pkgutil
from importlib import import_module

PACKAGES = ("gateway.commands", "host_agent.harnesses.acp", "host_agent.harnesses.claude")
MODULES = (
    "anyio._backends._asyncio",
    "bench.chaos.cluster",
    "bench.chaos.plants",
    "host_agent.tools.server",
    "orcalink.cli",
    "orcalink.run_gateway",
    "orcalink.run_host",
    "orcalink.run_relay",
    "sqlalchemy.dialects.sqlite",
)

for name in MODULES:
    import_module(name)
for name in PACKAGES:
    for module in pkgutil.iter_modules(import_module(name).__path__, f"{name}."):
        import_module(module.name)
gc.freeze()  # or each child's first collection would copy every page
