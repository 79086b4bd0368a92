"""Who a user id is, and which direct chat is theirs, remembered for a while."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from channels.bounded import keep
from channels.protocol import ChannelError, Sender
from channels.slack.api import Api
from channels.slack.payloads import UserInfo

MOST_KEPT = 5000
MOST_AT_ONCE = 20
KEEP_SECONDS = 3600
RETRY_SECONDS = 60


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._people: dict[str, tuple[Sender, float]] = {}  # with when to ask again
        self._chats: dict[str, str] = {}

    def known(self, user: str) -> Sender:
        return self._people[user][0] if user in self._people else Sender(user)

    async def people(self, users: Iterable[str], seconds: float) -> dict[str, Sender]:
        """Those whom Slack names in time. Nothing depends on a name, so this never fails."""
        wanted, now = dict.fromkeys(users), time.monotonic()
        stale = [u for u in wanted if u not in self._people or self._people[u][1] < now]
        await asyncio.gather(*(self._look_up(user, seconds) for user in stale[:MOST_AT_ONCE]))
        return {user: person for user in wanted if (person := self.known(user)).name}

    async def conversation(self, chat: str, seconds: float | None = None) -> str:
        """A user's id will do for posting, but not for edits or files."""
        if chat.startswith(("U", "W")) and chat not in self._chats:
            async with self._api.call(seconds) as slack:
                opened = (await slack.conversations_open(users=chat))["channel"]
                keep(self._chats, chat, opened["id"] if opened else chat, MOST_KEPT)
        return self._chats.get(chat, chat)

    async def _look_up(self, user: str, seconds: float) -> None:
        person, lasts = self.known(user), RETRY_SECONDS
        with suppress(ChannelError):
            info = await self._api.read(
                "users.info", UserInfo, seconds, user=user, include_locale=1
            )
            found = info.user
            name = found.profile.display_name or found.profile.real_name or found.name
            person, lasts = Sender(user, name, found.locale), KEEP_SECONDS
        keep(self._people, user, (person, time.monotonic() + lasts), MOST_KEPT)
