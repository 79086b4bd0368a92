"""Runs one `orcalink` command in a deployment's home, as someone at a terminal would."""

import asyncio
import os
import pty
import re
import signal
from contextlib import asynccontextmanager, suppress

from tests.support.deployment import ORCALINK
from tests.support.waiting import until

SECONDS = 90


class Terminal:
    def __init__(self, process, keyboard):
        self.process, self._keyboard = process, keyboard
        self._output, self._seen = b"", 0

    @property
    def text(self):
        return re.sub(r"\x1b\[\d*m|\r", "", self._output.decode(errors="replace"))

    def read(self):
        with suppress(OSError):
            while chunk := os.read(self._keyboard, 65536):
                self._output += chunk
        return self.text

    async def shows(self, pattern):
        """Wait for it to come after what was last waited for."""
        search = re.compile(pattern).search
        match = await until(pattern, lambda: search(self.read(), self._seen), SECONDS)
        self._seen = match.end()
        return match

    async def answer(self, question, typed):
        await self.shows(f"{question}.*: $")
        self.type(f"{typed}\n")

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    async def exits(self):
        await until(
            "its end", lambda: (self.read(), self.process.returncode)[1] is not None, SECONDS
        )
        assert "Traceback" not in self.read()
        return self.process.returncode


@asynccontextmanager
async def terminal(deployment, *arguments, keyboard=True):
    """Without a `keyboard`, its input is empty, as in a script."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    # Claude Code is asked for its login, and must find the scripted model and nothing else.
    environment = deployment.environment | deployment.host["harnesses"]["claude"]["env"]
    # A test run that was started in the background ignores Ctrl+C, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = await asyncio.create_subprocess_exec(
        *(ORCALINK, *arguments),
        cwd=deployment.project,
        env=environment,
        stdin=theirs if keyboard else asyncio.subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    opened = Terminal(process, ours)
    try:
        yield opened
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        print(opened.read())
        os.close(ours)
        os.close(theirs)


async def scripted(deployment, *arguments):
    """The exit code and the output."""
    async with terminal(deployment, *arguments, keyboard=False) as running:
        return await running.exits(), running.text
