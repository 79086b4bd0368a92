"""The settings of one WeCom bot."""

from typing import Annotated

from pydantic import BeforeValidator, HttpUrl, SecretStr

from channels.credentials import BotSettings, pasted
from channels.network import as_http

SocketUrl = Annotated[HttpUrl, BeforeValidator(lambda address: as_http(str(address).strip()))]


class WeComSettings(BotSettings):
    bot_id: Annotated[str, pasted("[!-~]+", "paste the Bot ID from the bot's page in WeCom")]
    secret: Annotated[SecretStr, pasted("[!-~]+", "paste the Secret from the bot's page in WeCom")]
    api_base: SocketUrl = HttpUrl("https://openws.work.weixin.qq.com")
