"""The Bot API client: calls get a deadline and the protocol's errors, and hide the token."""

import asyncio
import logging
import re
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from telegram import Bot, error
from telegram.warnings import PTBUserWarning

from channels.network import unreachable
from channels.protocol import (
    ChannelError,
    GoneError,
    RejectedError,
    ThrottledError,
    UnavailableError,
)
from channels.telegram.http import Requests
from channels.telegram.settings import TelegramSettings

TOKEN_IN_URL = re.compile(r"(?<=bot)\d+(?::|%3A)[\w-]+", re.IGNORECASE)
LOGGERS_OF_URLS = ("telegram.Bot", "telegram.request.BaseRequest")
# Advice for a programmer, which the library gives at each raw poll and for each duration.
ADVICE = r"Please use 'Bot\.getUpdates'|.*attribute `\w+` will be of type"
GONE = re.compile(
    r"message (to \w+|thread) not found|message can't be edited"
    r"|message_id_invalid|topic_(deleted|closed)",
    re.IGNORECASE,
)
TOO_BIG = "Telegram lets a bot download at most 20 MB. Send a smaller file, or a link to it."


class UnchangedError(RejectedError):
    """An edit would change nothing."""


class MigratedError(GoneError):
    def __init__(self, chat: int) -> None:
        super().__init__(f"The group became a supergroup, with the id {chat}.")
        self.chat = str(chat)


class WebhookError(UnavailableError):
    """Updates go to a webhook, so they cannot be polled."""


class SecondPollerError(UnavailableError):
    """Something else polls with the same token."""


class Api:
    def __init__(self, settings: TelegramSettings, seconds: float) -> None:
        for name in LOGGERS_OF_URLS:
            logging.getLogger(name).addFilter(_hide_token)
        warnings.filterwarnings("ignore", ADVICE, PTBUserWarning)
        base = str(settings.api_base).rstrip("/")
        self._seconds = seconds
        self._http = Requests(base)
        self._bot = Bot(
            settings.token.get_secret_value(),
            base_url=f"{base}/bot",
            base_file_url=f"{base}/file/bot",
            request=self._http,
            get_updates_request=self._http,
        )

    @asynccontextmanager
    async def call(self, extra_seconds: float = 0) -> AsyncIterator[Bot]:
        await self._http.initialize()  # reopens after `close`
        try:
            async with asyncio.timeout(self._seconds + extra_seconds):
                yield self._bot
        except (error.TelegramError, TimeoutError) as failure:
            raise _translate(failure) from None  # the cause may quote the token
        except (AttributeError, KeyError, TypeError, ValueError):
            # This is how the library fails on JSON of another shape.
            raise UnavailableError("The answer is not the Bot API's. Check `api_base`.") from None

    async def close(self) -> None:
        await self._http.shutdown()


def _translate(failure: Exception) -> ChannelError:
    said = TOKEN_IN_URL.sub("…", str(failure))[:300]
    match failure:
        case error.RetryAfter():
            wait = failure.retry_after
            return ThrottledError(wait.total_seconds() if isinstance(wait, timedelta) else wait)
        case error.ChatMigrated():
            return MigratedError(failure.new_chat_id)
        case error.InvalidToken():
            return UnavailableError(
                "Telegram refuses the bot's token. Get it again from @BotFather, "
                "set `token`, check `api_base` and restart."
            )
        case error.Conflict() if "webhook" in said.lower():
            return WebhookError("A webhook takes this bot's messages. Stop whatever sets it.")
        case error.Conflict():
            return SecondPollerError(
                "Another program is polling with this bot's token and takes its messages. "
                "Stop that program, or give this gateway a bot of its own."
            )
        case error.BadRequest() | error.Forbidden():  # to the library, BadRequest is a NetworkError
            return _refusal(said)
        case TimeoutError():
            return unreachable("Telegram", TimeoutError())
        case _:
            return UnavailableError(f"Cannot reach Telegram ({said}). Check the network or proxy.")


def _refusal(said: str) -> ChannelError:
    if "message is not modified" in said.lower():
        return UnchangedError(said)
    if "file is too big" in said.lower():
        return RejectedError(TOO_BIG)
    return (GoneError if GONE.search(said) else RejectedError)(f"Telegram refused: {said}")


def _hide_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = TOKEN_IN_URL.sub("…", record.getMessage()), None
    return True
