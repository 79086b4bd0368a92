"""What `orcalink doctor` checks: that each model server on offer answers."""

from collections.abc import Awaitable, Iterator, Mapping
from contextlib import suppress

import aiohttp

from host_agent.errors import HostError
from host_agent.features.mesh.settings import ServiceSettings, WithPeers

SECONDS = 10


def checks(settings: WithPeers, _env: Mapping[str, str]) -> Iterator[tuple[str, Awaitable[str]]]:
    for name, service in settings.services.items():
        yield f"service {name}", _answers(service)


async def _answers(service: ServiceSettings) -> str:
    with suppress(aiohttp.ClientError, OSError, ValueError):
        async with aiohttp.request(
            "GET",
            service.address("/v1/models"),
            headers=service.credentials,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(SECONDS),
        ) as answer:
            if answer.status == 200:
                return "It answers at /v1/models."
            raise HostError(f"It answers HTTP {answer.status}. Check its url and token.")
    raise HostError("It does not answer. Start it, or correct its url.")
