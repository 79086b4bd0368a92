"""STUN and TURN servers: their keys in `[gateway]`, and the list for one connection. Pure."""

import base64
import hmac
import re
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from host_agent.api.desktop import IceServer

CREDENTIAL_SECONDS = 120  # for joining: coturn lets a connection that has begun go on

Urls = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class IceSettings(BaseModel):
    """How the remote desktop's video gets through NATs and firewalls."""

    stun_urls: Urls = ()
    turn_urls: Urls = ()
    turn_secret: SecretStr | None = None  # coturn's `static-auth-secret`

    @field_validator("stun_urls", "turn_urls")
    @classmethod
    def _suit_a_browser(cls, urls: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        scheme = str(info.field_name).removesuffix("_urls")
        server = r"([\w.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?"
        shape = (
            f"stun:{server}" if scheme == "stun" else rf"turns?:{server}(\?transport=(udp|tcp))?"
        )
        urls = tuple(url.strip().lower() for url in urls)
        if not all(re.fullmatch(shape, url) for url in urls):
            raise ValueError(f'write each like "{scheme}:turn.example.com:3478"')
        return urls

    @model_validator(mode="after")
    def _turn_is_whole(self) -> Self:
        if bool(self.turn_urls) != bool(self.turn_secret):
            raise ValueError("TURN needs both turn_urls and turn_secret")
        return self


def ice_servers(settings: IceSettings, user: str, now: float) -> tuple[IceServer, ...]:
    """The credentials are those of coturn's REST scheme (`use-auth-secret`)."""
    servers = [IceServer(urls=settings.stun_urls)] if settings.stun_urls else []
    if settings.turn_secret:
        username = f"{int(now) + CREDENTIAL_SECONDS}:{user}"
        key = settings.turn_secret.get_secret_value().encode()
        credential = base64.b64encode(hmac.digest(key, username.encode(), "sha1")).decode()
        servers.append(IceServer(urls=settings.turn_urls, username=username, credential=credential))
    return tuple(servers)
