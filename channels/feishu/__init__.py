"""Feishu and Lark, over the open platform's long connection."""

from channels.feishu.channel import FeishuChannel
from channels.feishu.settings import FeishuSettings
from channels.feishu.setup import SETUP
from channels.protocol import ChannelKind

KIND = ChannelKind(
    FeishuSettings,
    lambda settings, around: FeishuChannel(settings, around.folder),
    SETUP,
    user_id="ou_.+",
)
