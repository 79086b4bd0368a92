"""Personal WeChat, over the iLink bot API's long poll."""

from channels.protocol import ChannelKind
from channels.wechat.channel import WeChatChannel
from channels.wechat.settings import WeChatSettings
from channels.wechat.setup import SETUP

KIND = ChannelKind(WeChatSettings, WeChatChannel, SETUP, user_id=r".+@im\.wechat")
