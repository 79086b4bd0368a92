"""The real PowerContext server, from the environment that `scripts/test` makes for it."""

import asyncio
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.waiting import free_port, until

TOKEN = "powercontext-token-invented"
PROGRAM = Path(sys.prefix) / "powercontext/bin/powercontext"


class PowerContext:
    def __init__(self, url, process, client):
        self.url, self.process, self._client = url, process, client

    async def scope(self, title, key=None):
        body = {"title": title, "summary": title, "idempotency_key": key or title}
        return (await self._client.post("/v1/scopes", json=body)).json()["scope_id"]

    async def held(self):
        """All that was ever captured or remembered, by its scope's title."""
        return {
            scope["title"]: await self._items(f"/v1/scopes/{scope['scope_id']}/sources")
            for scope in await self._items("/v1/scopes")
        }

    async def captured(self, title):
        """By their ids."""
        sources = (await self.held())[title]
        return {s["source_id"]: s["content"] for s in sources if isinstance(s["content"], str)}

    async def _items(self, route):
        return (await self._client.get(route)).json()["items"]


@asynccontextmanager
async def powercontext(home):
    if not PROGRAM.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PowerContext: scripts/test")
    home.mkdir()
    environment = {
        "HOME": str(home),
        "POWERCONTEXT_HOME": str(home),
        "POWERCONTEXT_SERVER_ACCESS_MODE": "enforced",
        "POWERCONTEXT_SERVER_AUTH_TOKEN": TOKEN,
        "FASTMCP_CHECK_FOR_UPDATES": "off",
    }
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [PROGRAM, *f"server run --host 127.0.0.1 --port {port} --no-env-file".split()]
    with (home / "log").open("w") as log:
        process = await asyncio.create_subprocess_exec(
            *command, env=environment, cwd=home, stdout=log, stderr=subprocess.STDOUT
        )
    headers = {"Authorization": f"Bearer {TOKEN}", "Connection": "close"}

    def listens_or_failed():
        return process.returncode is not None or f"running on {url}" in (home / "log").read_text()

    try:
        await until("PowerContext to start", listens_or_failed, 200)
        assert process.returncode is None, (home / "log").read_text()
        async with httpx.AsyncClient(
            base_url=url, headers=headers, trust_env=False, timeout=60
        ) as client:
            yield PowerContext(url, process, client)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
