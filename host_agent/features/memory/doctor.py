"""What `orcalink doctor` checks: that the PowerContext server answers, if one is set."""

from collections.abc import Awaitable, Iterator, Mapping

from host_agent.features.memory.powercontext import open_server
from host_agent.features.memory.settings import MemorySettings, WithMemory


def checks(settings: WithMemory, _env: Mapping[str, str]) -> Iterator[tuple[str, Awaitable[str]]]:
    if settings.memory.powercontext_url:
        yield "memory", _answers(settings.memory)


async def _answers(settings: MemorySettings) -> str:
    async with open_server(settings) as server:
        await (server.resolve(settings.scope_id) if settings.scope_id else server.scopes())
    return f"PowerContext answers at {settings.powercontext_url}"
