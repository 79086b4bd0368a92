"""Features: one folder each, listed in `gateway/service.py`. The core imports none of them."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from types import ModuleType

from aiohttp import web
from pydantic import BaseModel

from gateway.calls import GatewayInfo
from gateway.links.host_link import HostLink
from gateway.store.hooks import Hooks
from gateway.store.transaction import Store


@dataclass(frozen=True)
class Runtime:
    """What a feature's background work and routes are given."""

    store: Store
    gateway: GatewayInfo
    link_to: Callable[[str], HostLink | None]  # a workstation that is online, for live traffic


@dataclass(frozen=True)
class Feature:
    """The ways of joining in. Fill in those that you need.

    A feature's tables are `Records` on the store's `metadata`, in its own `tables.py`.
    """

    # With its `@command`, `@on_press`, `@reply_to`, `@on_event` and `@on_stop` functions.
    handlers: Sequence[ModuleType] = ()
    hooks: Hooks = field(default_factory=Hooks)
    background: Callable[[Runtime], Coroutine[None, None, None]] | None = None
    # Also given `[gateway]`, with the keys that it adds to `FeatureSettings` in `service.py`.
    routes: Callable[[Runtime, web.Application, BaseModel], None] | None = None
