"""A WeChat bot's first login, and checking that it still holds."""

from collections.abc import Mapping

from channels.protocol import (
    Finding,
    HeldError,
    RejectedError,
    Setup,
    Surroundings,
    UnavailableError,
)
from channels.wechat.api import Api, StaleTokenError, Timing
from channels.wechat.login import Login
from channels.wechat.settings import API_BASE, WeChatSettings
from channels.wechat.wire import Reply

SCAN = "Start the gateway in a terminal, and scan the QR code that it shows."


async def check(settings: WeChatSettings, around: Surroundings) -> list[Finding]:
    token = settings.token.get_secret_value() if settings.token else ""
    api = Login(Api(str(settings.api_base), Timing(), token), around).current()
    if not api.token:
        return [Finding("fail", f"WeChat has no login yet. {SCAN}")]
    try:
        await api.post("msg/notifystart", {}, Reply)  # a poll would take the gateway's messages
    except StaleTokenError as stale:
        return [Finding("fail", f"{stale} {SCAN}")]
    except (RejectedError, HeldError):
        return [Finding("note", "WeChat does not say whether the login holds. Write to the bot.")]
    return [Finding("ok", "WeChat accepts the bot's login.")]


async def register(given: Mapping[str, str], around: Surroundings) -> dict[str, str]:
    """The login is kept in the channel's folder, where the gateway renews it."""
    if await Login(Api(given.get("api_base", str(API_BASE)), Timing()), around).scan() is None:
        raise UnavailableError("No QR code was scanned. Try again with your phone at hand.")
    return {}


SETUP = Setup(
    title="WeChat",
    steps="Have WeChat open on your phone.",
    questions={"token": "Bot token"},
    check=check,
    register=register,
)
