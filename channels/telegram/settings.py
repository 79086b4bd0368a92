"""The settings of one Telegram bot."""

from typing import Annotated

from pydantic import HttpUrl, SecretStr

from channels.credentials import BotSettings, pasted

TOKEN = "paste the whole token from @BotFather; it looks like 123456:ABC-def"


class TelegramSettings(BotSettings):
    token: Annotated[SecretStr, pasted(r"\d+:[\w-]+", TOKEN)]
    api_base: HttpUrl = HttpUrl("https://api.telegram.org")
