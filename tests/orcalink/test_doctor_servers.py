"""What `orcalink doctor` finds of the servers that the settings name."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from host_agent.features.memory import powercontext
from host_agent.settings import HostSettings
from orcalink.setup.checks import check_features
from orcalink.setup.connectivity import check_relay
from tests.support.waiting import free_port

ANSWERS = {"/v1/scopes": {"items": []}, "/v1/models": {"data": []}}


async def answer(request):
    if request.path == "/healthz":
        return web.json_response({"ok": True})
    if request.headers.get("Authorization") != "Bearer right":
        return web.Response(status=401)
    if request.path in ANSWERS:
        return web.json_response(ANSWERS[request.path])
    return web.json_response({"error": {"code": "scope_not_found", "message": ""}}, status=404)


@pytest.fixture
async def url(monkeypatch):
    monkeypatch.setattr(powercontext, "PATIENCE", 60)  # for a loaded machine
    async with RawTestServer(answer) as server:
        yield str(server.make_url("")).rstrip("/")


async def said(**table):
    found = check_features(HostSettings(**table), {"PATH": ""})
    return {subject: f"{finding.level} {finding.text}" async for subject, finding in found}


async def test_memory_and_lent_services_are_asked_with_their_tokens(url):
    async def ask(url, token, **memory):
        memory |= {"powercontext_url": url, "token": token}
        found = await said(memory=memory, services={"llama": {"url": f"{url}/v1", "token": token}})
        return found["memory"], found["service llama"]

    assert all(each.startswith("ok") for each in await ask(url, "right"))
    assert all(each.startswith("fail") and "token" in each for each in await ask(url, "wrong"))
    assert all("url" in each for each in await ask(f"http://127.0.0.1:{free_port()}", "right"))
    assert "no such scope" in (await ask(url, "right", scope_id="gone"))[0]


async def test_an_mcp_command_is_looked_for_where_the_host_would(tmp_path):
    (tmp_path / "serve").touch(0o700)
    mcp = {
        "beside": {"command": "./serve"},
        "own-path": {"command": "serve", "env": {"PATH": str(tmp_path)}},
        "absent": {"command": "serve"},
    }
    found = await said(projects={"shop": {"path": tmp_path, "mcp": mcp}})
    assert found["mcp beside"] == found["mcp own-path"] == f"ok {tmp_path / 'serve'}"
    assert "correct `command`" in found["mcp absent"]


async def test_a_relay_on_this_machine_is_asked_without_the_proxy(url, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "example.com")
    assert (await check_relay(url)).level == "ok"
