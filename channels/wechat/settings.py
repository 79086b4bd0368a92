"""The settings of one WeChat bot."""

from typing import Annotated

from pydantic import HttpUrl, SecretStr

from channels.credentials import BotSettings, pasted

API_BASE = HttpUrl("https://ilinkai.weixin.qq.com")
TOKEN = "paste the token alone, or leave it out to log in with a QR code"


class WeChatSettings(BotSettings):
    token: Annotated[SecretStr | None, pasted("[!-~]*", TOKEN)] = None  # an empty one is none
    api_base: HttpUrl = API_BASE

    @property
    def cdn_base(self) -> str:
        """For files that come without an address. Another `api_base` stands in for both hosts."""
        if self.api_base == API_BASE:
            return "https://novac2c.cdn.weixin.qq.com/c2c"
        return f"{str(self.api_base).rstrip('/')}/c2c"
