"""The settings of one Feishu or Lark app, and how long its channel waits."""

import re
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, HttpUrl, SecretStr, field_validator

from channels.backoff import Backoff


class FeishuSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    app_id: str
    app_secret: SecretStr
    api_base: HttpUrl = HttpUrl("https://open.feishu.cn")

    @field_validator("app_id")
    @classmethod
    def _an_app_id(cls, app_id: str) -> str:
        if not re.fullmatch(r"cli_\w+", app_id.strip(), re.ASCII):
            raise ValueError("paste the App ID from the developer console; it starts with cli_")
        return app_id.strip()

    @field_validator("app_secret")
    @classmethod
    def _an_app_secret(cls, secret: SecretStr) -> SecretStr:
        text = secret.get_secret_value().strip()
        if not re.fullmatch(r"[\w-]+", text, re.ASCII):
            raise ValueError("paste the App Secret from the developer console")
        return SecretStr(text)


@dataclass(frozen=True)
class Timing:
    call: float = 15
    transfer: float = 300  # for a file
    heartbeat: float = 20  # of the WebSocket; its answer may take half as long
    lookup: float = 1.5  # for a quoted message, out of the 3 s in which an event is acknowledged
    renewal: float = 480  # of a card's streaming mode, which Feishu ends after 600 s
    backoff: Backoff = field(default_factory=Backoff)
