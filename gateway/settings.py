"""The settings that the gateway itself reads."""

import unicodedata
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator

from gateway.model import Role


def _tidy(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class PersonSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Annotated[Role, BeforeValidator(_tidy)] = "member"
    accounts: tuple[str, ...] = ()

    @field_validator("accounts")
    @classmethod
    def _name_their_channel(cls, accounts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_account(account) for account in accounts)


def _account(written: str) -> str:
    channel, _, user = unicodedata.normalize("NFKC", written).partition(":")
    if not channel.strip() or not user.strip():
        raise ValueError(f'write "{written}" as CHANNEL:USER_ID, such as "telegram:1001"')
    return f"{channel.strip().lower()}:{user.strip()}"
