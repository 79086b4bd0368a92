"""Getting a Telegram bot, and checking its token."""

from channels.protocol import Finding, Setup, Surroundings
from channels.telegram.api import Api
from channels.telegram.settings import TelegramSettings

SECONDS = 15
PRIVATE = (
    "In groups, mentions do not reach the bot. "
    "Make it an admin there, or turn privacy off with @BotFather's /setprivacy."
)


async def check(settings: TelegramSettings, _: Surroundings) -> list[Finding]:
    api = Api(settings, SECONDS)
    try:
        async with api.call() as bot:
            me = await bot.get_me()
    finally:
        await api.close()
    known = Finding("ok", f"Telegram knows the bot as @{me.username}: {me.link}")
    return [known] if me.can_read_all_group_messages else [known, Finding("note", PRIVATE)]


SETUP = Setup(
    title="Telegram",
    steps="Send /newbot to @BotFather (https://t.me/BotFather), and copy the token that it gives.",
    questions={"token": "Bot token"},
    check=check,
)
