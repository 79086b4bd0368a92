"""Telegram, over the Bot API's long poll."""

from channels.protocol import ChannelKind
from channels.telegram.channel import TelegramChannel
from channels.telegram.settings import TelegramSettings
from channels.telegram.setup import SETUP

KIND = ChannelKind(
    TelegramSettings, lambda settings, _: TelegramChannel(settings), SETUP, user_id="[0-9]+"
)
