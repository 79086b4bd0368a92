"""The settings that the gateway itself reads."""

import re
import unicodedata
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gateway.model import Role

HOW_TO_LEARN_AN_ID = "Write to the bot from that account, and use the id in its reply"


def _tidy(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class VoiceSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    url: str = ""  # of an OpenAI-compatible API; without one, faster-whisper runs here
    key: SecretStr | None = None
    model: str = ""

    @field_validator("url")
    @classmethod
    def _is_web_address(cls, url: str) -> str:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError('write a whole address, such as "https://api.openai.com/v1"')
        return url.rstrip("/").removesuffix("/audio/transcriptions")


Urls = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class IceSettings(BaseModel):
    """How the remote desktop's video gets through NATs and firewalls."""

    model_config = ConfigDict(extra="forbid")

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


class PersonSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Annotated[Role, BeforeValidator(_tidy)] = "member"
    accounts: tuple[str, ...] = ()

    @field_validator("accounts")
    @classmethod
    def _name_their_channel(cls, accounts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(account_from(account) for account in accounts)


def account_from(written: str) -> str:
    channel, _, user = unicodedata.normalize("NFKC", written).partition(":")
    if not channel.strip() or not user.strip():
        raise ValueError(f'write "{written}" as CHANNEL:USER_ID, such as "telegram:1001"')
    if re.fullmatch(r"@[^:]*", user.strip()):
        raise ValueError(f'"{written}" is a name, which anyone can take. {HOW_TO_LEARN_AN_ID}')
    return f"{channel.strip().lower()}:{user.strip()}"
