"""The settings of one Feishu or Lark app, and how long its channel waits."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import HttpUrl, SecretStr

from channels.backoff import Backoff
from channels.credentials import BotSettings, pasted


class FeishuSettings(BotSettings):
    app_id: Annotated[
        str, pasted(r"cli_\w+", "paste the App ID from the developer console; it starts with cli_")
    ]
    app_secret: Annotated[
        SecretStr, pasted(r"[\w-]+", "paste the App Secret from the developer console")
    ]
    api_base: HttpUrl = HttpUrl("https://open.feishu.cn")


@dataclass(frozen=True)
class Timing:
    call: float = 15
    transfer: float = 300  # for a file
    heartbeat: float = 20  # of the WebSocket; its answer may take half as long
    # For a quoted message. Past 3 s Feishu sends the event again, and the repeat is dropped.
    lookup: float = 8
    renewal: float = 480  # of a card's streaming mode, which Feishu ends after 600 s
    backoff: Backoff = field(default_factory=Backoff)
