"""Agents that speak the Agent Client Protocol. Of OpenCode, more is known than it says."""

from pathlib import Path

from host_agent.harnesses.acp.harness import Acp
from host_agent.harnesses.acp.opencode import OpenCode
from host_agent.harnesses.protocol import Kind
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import Spawner


def _harness(settings: HarnessSettings, spawner: Spawner) -> Acp:
    kind = OpenCode if Path(settings.command or "").stem == "opencode" else Acp
    return kind(settings, spawner)


KIND: Kind = _harness
