"""People who give jobs to the crash test's agent, or a word to the instant one, and wait."""

import os
import sys
import time
from pathlib import Path

from bench.chaos import agent
from bench.stage import echo
from bench.stage.chat import TimedChat
from tests.support.deployment import Deployment
from tests.support.platforms.base import File

KINDS = ("plain", "long", "allow", "deny", "upload", "download")
VERDICTS = {"allow": "Allow", "deny": "Deny"}


def install_agents(orcalink: Deployment) -> None:
    """`worker`, the default, takes jobs. `echo` answers at once."""

    def acp(*script: str | Path) -> dict:
        return {"kind": "acp", "command": sys.executable, "args": ["-IS", *map(str, script)]}

    worker = acp(agent.__file__, orcalink.folder / "ledger")
    orcalink.host["harnesses"] = {"worker": worker, "echo": acp(echo.__file__)}
    orcalink.host["harness"] = "worker"


class Person:
    def __init__(self, chat: TimedChat, user: str) -> None:
        self._chat = chat
        self._user = user

    async def command(self, text: str) -> float:
        """Milliseconds until its reply. Nothing else may be under way in this chat."""
        before, began = {each.id for each in self._chat.shown}, time.monotonic()
        await self._chat.say(text, user=self._user)

        def replies() -> list[float]:
            new = (each.id for each in self._chat.showing(chat=self._user) if each.id not in before)
            return [self._chat.shown_at[each] for each in new if each in self._chat.shown_at]

        return ((await self._chat.until(replies))[0] - began) * 1000

    async def echo(self, lead: str = "") -> float:
        """Milliseconds until the answer."""
        word, began = os.urandom(4).hex(), time.monotonic()
        await self._chat.say(f"{lead}say {word}", user=self._user)
        return (await self._chat.answer(f"said {word}.", self._user) - began) * 1000

    async def job(self, kind: str, lead: str = "") -> None:
        name = f"j{os.urandom(4).hex()}"
        files = [File(f"{name}.dat", os.urandom(20_000))] * (kind == "upload")
        await self._chat.say(f"{lead}job {name} {kind}", user=self._user, files=files)
        if label := VERDICTS.get(kind):
            cards = await self._chat.until(lambda: self._chat.showing(name, button=label))
            await self._chat.tap(cards[0], label, user=self._user)
        await self._chat.answer(f"answer {name}", self._user)
