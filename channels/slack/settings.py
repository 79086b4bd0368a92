"""The settings of one Slack app."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import HttpUrl, SecretStr

from channels.backoff import Backoff
from channels.credentials import BotSettings, pasted

BOT_TOKEN = "paste the Bot User OAuth Token from OAuth & Permissions; it starts with xoxb-"
APP_TOKEN = "paste the App-Level Token from Basic Information; it starts with xapp-"


class SlackSettings(BotSettings):
    bot_token: Annotated[SecretStr, pasted(r"xoxb-[\w-]+", BOT_TOKEN)]
    app_token: Annotated[SecretStr, pasted(r"xapp-[\w-]+", APP_TOKEN)]
    api_base: HttpUrl = HttpUrl("https://slack.com")


@dataclass(frozen=True)
class Timing:
    """How long the channel waits for each thing, in seconds."""

    call: float = 15
    hurry: float = 1  # for a call that holds up an acknowledgement, which is due within three
    transfer: float = 300
    heartbeat: float = 10  # of silence before a ping, whose pong gets half as long
    recheck: float = 60  # between two looks at the bot token and its scopes
    home: float = 5  # between two looks at what an open App Home should show
    backoff: Backoff = field(default_factory=Backoff)
