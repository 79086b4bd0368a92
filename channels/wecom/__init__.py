"""WeCom, over an AI bot's long connection."""

from channels.protocol import ChannelKind
from channels.wecom.channel import WeComChannel
from channels.wecom.settings import WeComSettings
from channels.wecom.setup import SETUP

KIND = ChannelKind(
    WeComSettings, lambda settings, _: WeComChannel(settings), SETUP, user_id="[^@].*"
)
