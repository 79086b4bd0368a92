"""The settings of one WeChat bot."""

import re

from pydantic import BaseModel, ConfigDict, HttpUrl, SecretStr, field_validator

API_BASE = HttpUrl("https://ilinkai.weixin.qq.com")


class WeChatSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    token: SecretStr | None = None
    api_base: HttpUrl = API_BASE

    @field_validator("token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        text = token.get_secret_value().strip() if token else ""
        if not re.fullmatch("[!-~]*", text):
            raise ValueError("paste the token alone, or leave it out to log in with a QR code")
        return SecretStr(text) if text else None

    @property
    def cdn_base(self) -> str:
        """For files that come without an address. Another `api_base` stands in for both hosts."""
        if self.api_base == API_BASE:
            return "https://novac2c.cdn.weixin.qq.com/c2c"
        return f"{str(self.api_base).rstrip('/')}/c2c"
