"""A host in a process of its own, which a test can kill. Run as a program, this is that host."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic_core import to_json

from host_agent.system.processes import LONGEST_LINE
from tests.host_agent.rig import Rig
from tests.support.leftovers import end_programs


class Killable:
    """While it runs, the rig's invokes go to it."""

    def __init__(self, rig, changes):
        self._rig, self._changes = rig, changes
        self._one_at_a_time = asyncio.Lock()
        self.process = None

    async def start(self, **changes):
        rig = self._rig
        settings = to_json(rig.settings | self._changes | changes)
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", __name__, rig.root, settings),
            cwd=Path(__file__).parents[2],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=LONGEST_LINE,
        )
        assert await self.process.stdout.readline() == b"ready\n"
        rig.invoke = self._invoke

    async def kill(self):
        self.process.kill()
        await self._gone()

    async def stop(self):
        """On purpose."""
        self.process.stdin.close()
        await self._gone()

    async def restart(self, **changes):
        await self.kill()
        await self.start(**changes)

    async def _gone(self):
        vars(self._rig).pop("invoke", None)
        await self.process.wait()

    async def _invoke(self, invoke):
        async with self._one_at_a_time:
            self.process.stdin.write(f"{invoke.name} {invoke.model_dump_json()}\n".encode())
            return invoke.reply.model_validate_json(await self.process.stdout.readline())


@asynccontextmanager
async def killable(rig, **changes):
    """After `kill`, either `start` it again or use `rig.running()`, which is quicker."""
    host = Killable(rig, changes)
    await host.start()
    try:
        yield host
    finally:
        if host.process.returncode is None:
            await host.stop()
        await end_programs(rig.data)  # in case the test has failed between two hosts


async def serve(root, settings):
    async with Rig(root, **settings).running() as rig:
        print("ready", flush=True)
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            name, body = line.split(b" ", 1)
            reply = await rig.host.handlers[name.decode()](None, body)
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.flush()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), json.loads(sys.argv[2])))
