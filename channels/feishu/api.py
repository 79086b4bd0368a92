"""The open platform over HTTP: calls get a token, a deadline and the protocol's errors.

lark-oapi's own client is not used, since it fetches tokens with a blocking call.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import aiohttp
from pydantic import AliasPath, BaseModel, Field, ValidationError

from channels.feishu.errors import MissingScopeError, StaleTokenError, translate
from channels.feishu.settings import FeishuSettings, Timing
from channels.network import as_http, unreachable
from channels.protocol import RejectedError, UnavailableError

Json = dict[str, Any]
ModelT = TypeVar("ModelT", bound=BaseModel)

TOKEN_MARGIN = 300  # seconds before its end at which a token is replaced


class Outcome(BaseModel):
    code: int
    msg: str = ""


class Answer(BaseModel, Generic[ModelT]):
    data: ModelT


class Token(BaseModel):
    tenant_access_token: str
    expire: float


class Bot(BaseModel):
    open_id: str = Field(validation_alias=AliasPath("bot", "open_id"))


class Endpoint(BaseModel):
    url: str = Field(alias="URL", repr=False)  # holds a ticket
    ping_seconds: float = Field(
        120, validation_alias=AliasPath("ClientConfig", "PingInterval"), gt=0
    )


def dumps(value: object) -> str:
    """The most compact JSON, since limits count bytes."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Api:
    def __init__(self, settings: FeishuSettings, timing: Timing) -> None:
        self.app_id = settings.app_id
        self._settings = settings
        self._timing = timing
        self._base = str(settings.api_base).rstrip("/")
        self._session: aiohttp.ClientSession | None = None
        self._token, self._token_until = "", 0.0
        self._token_lock = asyncio.Lock()

    async def call(self, method: str, path: str, body: Json | None = None) -> None:
        await self._authorised(Outcome, method, path, json=body)

    async def get(self, model: type[ModelT], path: str, query: Mapping[str, str]) -> ModelT:
        return (await self._authorised(_answer(model), "GET", path, params=query)).data

    async def post(self, model: type[ModelT], path: str, body: Json) -> ModelT:
        return (await self._authorised(_answer(model), "POST", path, json=body)).data

    async def upload(self, model: type[ModelT], path: str, form: aiohttp.FormData) -> ModelT:
        limit = aiohttp.ClientTimeout(self._timing.transfer)
        with _scope_refuses():
            answer = await self._authorised(_answer(model), "POST", path, data=form, timeout=limit)
        return answer.data

    async def download(self, path: str) -> AsyncIterator[bytes]:
        url, headers = f"{self._base}/open-apis/{path}", await self._authorisation()
        limit = aiohttp.ClientTimeout(self._timing.transfer, sock_read=self._timing.call)
        with _scope_refuses(), self._failures():
            async with self._http().get(url, headers=headers, timeout=limit) as response:
                if not response.ok:
                    await _read(response, Outcome)
                async for chunk in response.content.iter_chunked(1 << 16):
                    yield chunk

    async def bot_id(self) -> str:
        return (await self._authorised(Bot, "GET", "bot/v3/info")).open_id

    async def endpoint(self) -> Endpoint:
        secret = self._settings.app_secret.get_secret_value()
        body = {"AppID": self._settings.app_id, "AppSecret": secret}
        answer = await self._request(Answer[Endpoint], "POST", "callback/ws/endpoint", json=body)
        return answer.data

    async def connect(self, endpoint: Endpoint) -> aiohttp.ClientWebSocketResponse:
        with self._failures():
            return await self._http().ws_connect(
                as_http(endpoint.url),
                heartbeat=self._timing.heartbeat,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _http(self) -> aiohttp.ClientSession:
        if not self._session or self._session.closed:
            limit = aiohttp.ClientTimeout(self._timing.call)
            self._session = aiohttp.ClientSession(
                timeout=limit, json_serialize=dumps, trust_env=True
            )
        return self._session

    async def _authorisation(self) -> dict[str, str]:
        async with self._token_lock:
            if time.time() >= self._token_until:  # by the wall clock, which runs during sleep
                secret = self._settings.app_secret.get_secret_value()
                body = {"app_id": self._settings.app_id, "app_secret": secret}
                path = "open-apis/auth/v3/tenant_access_token/internal"
                try:
                    token = await self._request(Token, "POST", path, json=body)
                except RejectedError as refusal:  # no fault of the content that waits for it
                    raise UnavailableError(f"{refusal}. Check the app's credentials.") from None
                self._token = token.tenant_access_token
                self._token_until = time.time() + token.expire - TOKEN_MARGIN
        return {"Authorization": f"Bearer {self._token}"}

    async def _authorised(
        self, model: type[ModelT], method: str, path: str, **options: Any
    ) -> ModelT:
        headers = await self._authorisation()
        return await self._request(model, method, f"open-apis/{path}", headers=headers, **options)

    async def _request(self, model: type[ModelT], method: str, path: str, **options: Any) -> ModelT:
        with self._failures():
            async with self._http().request(method, f"{self._base}/{path}", **options) as response:
                return await _read(response, model)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """The causes are left out, since they may quote a ticket or a token."""
        try:
            yield
        except StaleTokenError:
            self._token_until = 0
            raise
        except aiohttp.WSServerHandshakeError as failure:
            code = failure.headers.get("handshake-autherrcode", "") if failure.headers else ""
            number = int(code) if code.isdecimal() else failure.status
            raise translate(failure.status, number, "the long connection") from None
        except (aiohttp.ClientError, OSError) as failure:
            raise unreachable("Feishu", failure) from None


def _answer(model: type[ModelT]) -> type[Answer[ModelT]]:
    return Answer[model]  # type: ignore[valid-type]


async def _read(response: aiohttp.ClientResponse, model: type[ModelT]) -> ModelT:
    body, reset = await response.read(), response.headers.get("x-ogw-ratelimit-reset", "")
    try:
        outcome = Outcome.model_validate_json(body)
        if outcome.code or not response.ok:
            raise translate(response.status, outcome.code, outcome.msg, reset)
        return model.model_validate_json(body)
    except ValidationError:
        if response.status in (413, 429) or response.status >= 500:
            raise translate(response.status, response.status, "too large", reset) from None
        raise UnavailableError("The answer is not Feishu's. Check `api_base`.") from None


@contextmanager
def _scope_refuses() -> Iterator[None]:
    """A file that waited for a scope would hold up everything behind it."""
    try:
        yield
    except MissingScopeError as missing:
        raise RejectedError(str(missing)) from None
