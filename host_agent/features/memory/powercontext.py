"""The few routes of a PowerContext server that Orcalink uses. Nothing is tried twice.

Its makers' client would bring the whole server's code and four more libraries for these.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from pydantic import AliasPath, BaseModel, Field, JsonValue, ValidationError

from host_agent.api.memory import Note, Notes, Scope
from host_agent.errors import ProblemError
from host_agent.features.memory.backend import PAGE
from host_agent.features.memory.settings import LONGEST_SCOPE, MemorySettings

PATIENCE = 3  # seconds for a whole call
LARGEST_ANSWER = 2_000_000  # bytes
LONGEST_QUERY = 8192
MOST_SCOPES = 100
T = TypeVar("T", bound=BaseModel)


class _Scope(BaseModel):
    id: str = Field(validation_alias="scope_id")
    title: str


class _Scopes(BaseModel):
    items: list[_Scope]


class _Record(BaseModel):
    id: str = Field(validation_alias=AliasPath("artifact", "artifact_id"))
    revision: int = Field(validation_alias=AliasPath("artifact", "revision"))
    state_version: int
    text: str

    @property
    def note(self) -> Note:
        return Note(id=f"{self.revision} {self.state_version} {self.id}", text=self.text)


class _Page(BaseModel):
    items: list[_Record]
    next_cursor: str | None


class _Hit(BaseModel):
    memory: _Record


class _Hits(BaseModel):
    hits: list[_Hit]


class _Changed(BaseModel):
    records: list[_Record]


class _Prepared(BaseModel):
    content: str | None


class _Accepted(BaseModel):
    position: int


class _Refusal(BaseModel):
    code: str = Field(validation_alias=AliasPath("error", "code"))
    message: str = Field(validation_alias=AliasPath("error", "message"))


@dataclass(frozen=True)
class Server:
    client: httpx.AsyncClient

    async def scopes(self) -> list[Scope]:
        listed = await self.ask(_Scopes, f"scopes?limit={MOST_SCOPES}", None)
        return [Scope(**dict(each)) for each in listed.items]

    async def resolve(self, scope: str) -> Scope:
        # Unless told otherwise, the server answers with a default scope that everyone shares.
        body: JsonValue = {"explicit_scope_id": scope[:LONGEST_SCOPE], "allow_default": False}
        return Scope(**dict(await self.ask(_Scope, "scope-bindings/resolve", body)))

    async def ask(self, shape: type[T], route: str, body: JsonValue, *, writes: bool = False) -> T:
        try:
            async with asyncio.timeout(PATIENCE):
                status, answer = await self._exchange(route, body)
            if status < 300:
                return shape.model_validate_json(answer)
            if status < 500:
                raise _refused(status, answer)
            fault = f"HTTP {status}"
        except httpx.ConnectError as error:
            raise ProblemError("memory_unreachable", detail=str(error)) from None
        except TimeoutError:
            fault = f"No answer in {PATIENCE} s"
        except httpx.HTTPError as error:
            fault = f"{type(error).__name__}: {error}"
        except ValidationError:
            fault = "The answer is not PowerContext's"
        raise ProblemError("memory_uncertain" if writes else "memory_unreachable", detail=fault)

    async def _exchange(self, route: str, body: JsonValue) -> tuple[int, bytes]:
        answer = bytearray()
        async with self.client.stream("POST" if body else "GET", route, json=body) as response:
            async for chunk in response.aiter_bytes():
                answer += chunk
                if len(answer) > LARGEST_ANSWER:
                    raise httpx.ReadError(f"over {LARGEST_ANSWER:,} bytes")
        return response.status_code, bytes(answer)


def _refused(status: int, answer: bytes) -> ProblemError:
    if status in (401, 403):
        return ProblemError("memory_token")
    try:
        refusal = _Refusal.model_validate_json(answer)
    except ValidationError:
        return ProblemError("memory_unreachable", detail=f"HTTP {status}")
    if refusal.code == "scope_not_found":
        return ProblemError("memory_unknown_scope")
    if refusal.code in ("not_found", "atomic_memory_changed"):
        return ProblemError("memory_note_gone")
    return ProblemError("memory_refused", detail=f"{refusal.code}: {refusal.message}"[:500])


@dataclass(frozen=True)
class ScopeBackend:
    server: Server
    id: str

    async def browse(self, page: str) -> Notes:
        found = await self._ask(_Page, "atomic-memory/list", limit=PAGE, cursor=page or None)
        return Notes(notes=tuple(each.note for each in found.items), more=found.next_cursor or "")

    async def search(self, query: str) -> Notes:
        found = await self._ask(_Hits, "memory/search", query=query[:LONGEST_QUERY], limit=PAGE)
        return Notes(notes=tuple(hit.memory.note for hit in found.hits))

    async def add(self, text: str) -> None:
        await self._ask(_Changed, "memory/remember", writes=True, kind="fact", text=text)

    async def forget(self, note: str) -> str:
        match note.split(" ", 2):
            case [revision, version, name] if (revision + version).isdecimal():
                named = {"family": "atomic-memory", "artifact_id": name, "revision": int(revision)}
                target = {"artifact": named, "state_version": int(version)}
            case _:  # from a card of the time before the server
                raise ProblemError("memory_note_gone")
        route = "atomic-memory/lifecycle"
        changed = await self._ask(_Changed, route, writes=True, target=target, state="forgotten")
        return "\n".join(record.text for record in changed.records)

    async def recall(self, about: str, most_bytes: int) -> str:
        query = about.strip()[:LONGEST_QUERY]
        prepared = await self._ask(_Prepared, "context/prepare", query=query, max_bytes=most_bytes)
        return prepared.content or ""

    async def capture(self, source: str, text: str) -> None:
        await self._ask(_Accepted, "sources/content", writes=True, source_id=source, content=text)

    async def _ask(self, shape: type[T], route: str, *, writes: bool = False, **body: Any) -> T:
        return await self.server.ask(shape, route, {"scope_id": self.id} | body, writes=writes)


@asynccontextmanager
async def open_server(settings: MemorySettings) -> AsyncIterator[Server]:
    url, token = settings.powercontext_url, settings.token
    assert url, "only opened when one is set"
    async with httpx.AsyncClient(
        base_url=f"{str(url).rstrip('/')}/v1/",
        headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {},
        timeout=None,  # `ask` has one deadline for it all
        # The server closes idle connections after 5 s, and a call that met that would be lost.
        limits=httpx.Limits(keepalive_expiry=1, max_connections=100),
        trust_env=False,  # it is on this machine or the team's network, not behind a proxy
        verify=ssl.create_default_context(),  # where it may have the team's own authority
    ) as client:
        yield Server(client)
