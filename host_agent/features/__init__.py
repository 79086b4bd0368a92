"""What a host does besides running sessions: one folder each, listed in `host_agent/agent.py`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from host_agent.api.values import Workstation
from host_agent.link.invokes import InvokeTable
from host_agent.link.queries import ModelSource
from host_agent.sessions.hooks import SessionHooks
from host_agent.tools.tool import AnyTool, Lent
from relay.mesh import Mesh


@dataclass(frozen=True, kw_only=True)
class Feature(SessionHooks):
    """The ways of joining in, with those of `SessionHooks`. Fill in the ones that you need."""

    serve: Callable[[InvokeTable], None] | None = None  # adds its invokes
    tools: Sequence[AnyTool] = ()  # for agents
    lends: Lent | None = None  # other MCP servers' tools, which `orca` passes on
    # Its own tasks, if they wake sessions: it starts after the sessions, and stops before them.
    background: Callable[[], AbstractAsyncContextManager[object]] | None = None
    describe: Callable[[Workstation], Workstation] | None = None  # adds to what the gateway is told
    models: ModelSource | None = None  # adds to a harness's own
    mesh: Mesh | None = None  # its links with other workstations
