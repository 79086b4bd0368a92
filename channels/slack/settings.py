"""The settings of one Slack app."""

import re
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, HttpUrl, SecretStr, field_validator

from channels.backoff import Backoff


class SlackSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    bot_token: SecretStr
    app_token: SecretStr
    api_base: HttpUrl = HttpUrl("https://slack.com")

    @field_validator("bot_token")
    @classmethod
    def _a_bot_token(cls, token: SecretStr) -> SecretStr:
        return _token(token, "xoxb-", "the Bot User OAuth Token from OAuth & Permissions")

    @field_validator("app_token")
    @classmethod
    def _an_app_token(cls, token: SecretStr) -> SecretStr:
        return _token(token, "xapp-", "the App-Level Token from Basic Information")


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    call: float = 15
    hurry: float = 1  # for a call that holds up an acknowledgement, which is due within three
    transfer: float = 300
    heartbeat: float = 10  # of silence before a ping, whose pong gets half as long
    recheck: float = 60  # between two looks at the bot token and its scopes
    home: float = 5  # between two looks at what an open App Home should show
    backoff: Backoff = field(default_factory=Backoff)


def _token(token: SecretStr, prefix: str, where: str) -> SecretStr:
    text = token.get_secret_value().strip()
    if not re.fullmatch(rf"{prefix}[\w-]+", text, re.ASCII):
        raise ValueError(f"paste {where}; it starts with {prefix}")
    return SecretStr(text)
