"""How long a chat waits when the active gateway is killed or frozen, with a standby beside it.

Two gateways share a PostgreSQL and a separate relay. A command is sent at the moment of the fault,
and timed until its output is in the chat. The figure is the worst of three.
"""

import signal
import time
from contextlib import redirect_stdout
from io import StringIO
from itertools import count
from pathlib import Path

from bench.figure import Figure
from tests.support.deployment import Deployment
from tests.support.model import Model
from tests.support.platforms.telegram import Telegram
from tests.support.postgres import cluster
from tests.support.waiting import free_port, until

ROUNDS, TARGET = 3, 10


class Pair:
    def __init__(self, orcalink: Deployment) -> None:
        self._orcalink = orcalink
        self._active, self._waiting = "gateway", "standby"
        self._numbers = count(1000)

    async def answered(self) -> float:
        began, number = time.monotonic(), next(self._numbers)
        await self._orcalink.platform.say(f"echo $(({number} * 2))")
        await self._orcalink.platform.sees(str(number * 2))
        return time.monotonic() - began

    async def takeover(self, fault: signal.Signals) -> float:
        orcalink = self._orcalink
        (orcalink.folder / f"{self._waiting}.log").write_text("")
        orcalink.start(self._waiting, "gateway")
        await until("the standby", lambda: "Standing by" in orcalink.log(self._waiting))
        orcalink.processes[self._active].send_signal(fault)
        try:
            return await self.answered()
        finally:
            await orcalink.kill(self._active)
            self._active, self._waiting = self._waiting, self._active


async def measure(folder: Path) -> list[Figure]:
    async with Telegram() as chat:
        orcalink = Deployment(folder, Model(), chat)
        orcalink.gateway["gateway"]["database_url"] = cluster().new_database()
        orcalink.host |= {"harness": "shell", "mode": "full", "max_mode": "full"}
        pair, figures = Pair(orcalink), []
        try:
            await orcalink.apart()
            table = orcalink.gateway["gateway"] | {"listen": f"127.0.0.1:{free_port()}"}
            orcalink.configure("standby", orcalink.gateway | {"gateway": table})
            await pair.answered()
            usual = f"with no fault {await pair.answered():.2f} s"
            for name, fault in (("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)):
                worst = max([await pair.takeover(fault) for _ in range(ROUNDS)])
                figures.append(
                    Figure(f"Answered with the gateway {name}", worst, "s", TARGET, usual)
                )
        finally:
            with redirect_stdout(StringIO()):  # the logs
                await orcalink.close()
    return figures
