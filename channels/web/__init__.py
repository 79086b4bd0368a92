"""The local web chat: a chat platform of Orcalink's own, and its channel."""

from channels.protocol import ChannelKind
from channels.web.channel import WebChannel
from channels.web.settings import WebSettings
from channels.web.setup import SETUP

KIND = ChannelKind(WebSettings, WebChannel, SETUP)
