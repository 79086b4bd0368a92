"""Slack, over Socket Mode."""

from channels.protocol import ChannelKind
from channels.slack.channel import SlackChannel
from channels.slack.settings import SlackSettings
from channels.slack.setup import SETUP

KIND = ChannelKind(
    SlackSettings, lambda settings, _: SlackChannel(settings), SETUP, user_id="[UW][A-Z0-9]+"
)
