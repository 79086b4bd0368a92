"""The settings of one WeCom bot."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr, WebsocketUrl, field_validator


class WeComSettings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, str_strip_whitespace=True
    )

    bot_id: str = Field(min_length=1)
    secret: SecretStr = Field(min_length=1)
    api_base: WebsocketUrl = WebsocketUrl("wss://openws.work.weixin.qq.com")

    @field_validator("api_base", mode="before")
    @classmethod
    def _as_a_websocket(cls, address: object) -> object:
        """Other channels take an http address here, so this one does too."""
        text = str(address).strip()
        return f"ws{text[4:]}" if text.lower().startswith("http") else address
