"""Typed invokes on one link."""

from collections.abc import Collection
from typing import TypeVar, cast

from host_agent.api.invokes import Invoke
from host_agent.api.values import Wire
from relay.link import Link

ReplyT = TypeVar("ReplyT", bound=Wire)
TIMEOUT = 120  # seconds; some orders start a harness or run git. A dead link ends them sooner.


class HostLink:
    """The link to one workstation, while it is online."""

    def __init__(self, link: Link, secrets: Collection[str]) -> None:
        self.raw = link
        self.host = link.peer.id
        self._secrets = [secret.encode() for secret in secrets]

    async def ask(
        self, invoke: Invoke[ReplyT], *, timeout: float = TIMEOUT, bulk: bool = False
    ) -> ReplyT:
        reply = await self.ask_raw(invoke, timeout=timeout, bulk=bulk)
        return cast(ReplyT, invoke.reply.model_validate_json(reply))

    async def ask_raw(
        self, invoke: Invoke[ReplyT], *, timeout: float = TIMEOUT, bulk: bool = False
    ) -> bytes:
        body = invoke.model_dump_json().encode()
        reply = await self.raw.invoke(invoke.name, body, timeout=timeout, bulk=bulk)
        # An agent on the gateway's own machine may have read its settings.
        for secret in self._secrets:
            reply = reply.replace(secret, b"[secret]")
        return reply
