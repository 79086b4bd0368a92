"""The settings that the gateway itself reads."""

import re
import unicodedata
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, SecretStr, field_validator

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
