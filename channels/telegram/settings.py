"""The settings of one Telegram bot."""

import re

from pydantic import BaseModel, ConfigDict, HttpUrl, SecretStr, field_validator


class TelegramSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    token: SecretStr
    api_base: HttpUrl = HttpUrl("https://api.telegram.org")

    @field_validator("token")
    @classmethod
    def _as_botfather_gives_it(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value().strip().replace("：", ":")
        if not re.fullmatch(r"\d+:[\w-]+", text, re.ASCII):
            raise ValueError("paste the whole token from @BotFather; it looks like 123456:ABC-def")
        return SecretStr(text)
