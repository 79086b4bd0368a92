"""The `orcalink` command, with a Telegram channel that declares no rate limits."""

from dataclasses import replace

from channels.telegram.channel import TelegramChannel
from orcalink.cli import app

if __name__ == "__main__":
    TelegramChannel.capabilities = replace(
        TelegramChannel.capabilities, chat_rates=(), group_rates=(), bot_rates=()
    )
    app()
