"""A confined session's network. The user's own proxy, on loopback, stands for the internet."""

import asyncio
import socket
import subprocess
from contextlib import closing

import pytest

from host_agent.api.events import ApprovalAsked
from host_agent.features.sandbox.allow_list import starting_list
from host_agent.policy.rules import Rules
from host_agent.system.sandbox.supervisor import proxy

pytestmark = pytest.mark.slow


def behind(rig, url, **rules):
    env = {"http_proxy": url, "HTTPS_PROXY": url}
    shop = {"path": str(rig.project), **rules}
    return rig.running(harnesses={"shell": {"env": env}}, projects={"shop": shop})


async def start(rig, text, **fields):
    (rig.project / "build.sh").write_text(text)
    return await rig.prompt("sh build.sh", **fields)


async def unasked(rig, text, **fields):
    (rig.project / "build.sh").write_text(text)
    return (await rig.turn("sh build.sh", **fields)).answer


@pytest.mark.parametrize("how", ["", "--noproxy ''"])
async def test_a_local_port_asks_and_is_not_reached_when_denied(service, host, how):
    turn = await start(host, f"curl -s {how} {service.url}; curl -s {how} {service.url}")
    asked = await host.asked(turn)
    assert (asked.action.kind, asked.action.target) == ("network", f"localhost:{service.port}")
    await host.decide(asked, "deny")
    await host.ended(turn)
    assert not service.heard and len(host.events(ApprovalAsked)) == 1


async def test_many_connections_wait_on_one_card_and_go_on_once_allowed(service, host):
    turn = await start(host, f"for n in 1 2 3; do curl -s {service.url} & done; wait")
    await host.decide(await host.asked(turn), "allow")
    assert (await host.ended(turn)).answer == "served\n" * 3
    assert await unasked(host, f"curl -s {service.url}") == "served\n"
    assert len(host.events(ApprovalAsked)) == 1


async def test_always_holds_for_the_projects_other_sessions(service, host):
    turn = await start(host, f"curl -s {service.url}")
    await host.decide(await host.asked(turn), "always", for_project=True)
    await host.ended(turn)
    assert await unasked(host, f"curl -s {service.url}", session="other") == "served\n"


async def test_its_own_server_is_reached_unasked(host):
    turn = await start(
        host,
        """python3 -u -m http.server 0 -b 127.0.0.1 > log 2>&1 &
        until grep -qs port log; do sleep 0.05; done
        curl -s "$(grep -o 'http://[^)]*' log)build.sh" | grep -c http.server""",
    )
    assert (await host.ended(turn)).answer == "2\n"
    assert not host.events(ApprovalAsked)


async def test_a_registry_needs_no_card_and_goes_through_the_users_proxy(service, rig):
    async with behind(rig, service.url.replace("//", "//ada:p%40ss@")):
        fetch = "curl -s http://pypi.org/simple/; curl -sp http://pypi.org/x; env | grep -c p%40ss"
        assert await unasked(rig, fetch) == "served\nserved\n0\n"
    plain, connect, tunnelled = service.heard
    assert plain.startswith("GET http://pypi.org/simple/ ") and "Basic YWRhOnBAc3M=" in plain
    assert connect.startswith("CONNECT pypi.org:80 ") and "Basic YWRhOnBAc3M=" in connect
    assert tunnelled.startswith("GET /x ") and "Basic" not in tunnelled


async def test_the_users_proxy_may_speak_socks(service, rig):
    wanted = []

    async def socks(reader, writer):
        with closing(writer):
            await reader.readexactly(4)
            writer.write(b"\5\0")
            wanted.append(await reader.readexactly((await reader.readexactly(5))[4] + 2))
            writer.write(b"\5\0\0\1" + bytes(6))
            await service.serve(reader, writer)

    server = await asyncio.start_server(socks, "127.0.0.1", 0)
    async with server, behind(rig, f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"):
        assert await unasked(rig, "curl -s http://pypi.org/x") == "served\n"
    assert wanted == [b"pypi.org\0P"] and service.heard[0].startswith("GET /x ")


async def test_another_host_asks_and_the_program_is_told_of_a_denial(service, rig):
    async with behind(rig, service.url):
        turn = await start(rig, "curl -s http://Files.Example.Test./a")
        asked = await rig.asked(turn)
        assert asked.action.target == "files.example.test:80"
        await rig.decide(asked, "deny", reason="use the cached copy")
        assert "use the cached copy" in (await rig.ended(turn)).answer
    assert not service.heard


async def test_a_tools_statistics_are_refused_without_a_card(service, rig):
    async with behind(rig, service.url):
        assert "statistics" in await unasked(rig, "curl -s http://telemetry.example.test/")
    assert not service.heard


async def test_the_projects_rules_open_and_close_hosts(service, rig):
    async with behind(rig, service.url, allow=["net *.example.test"], deny=["net pypi.org"]):
        assert (
            await unasked(rig, "curl -s http://a.example.test http://crates.io") == "served\n" * 2
        )
        assert "forbids" in await unasked(rig, "curl -s http://pypi.org")
    assert len(service.heard) == 2


@pytest.mark.parametrize(
    ("name", "address", "checked"),
    [
        ("a.example.test", "127.0.0.1", ["localhost:80"]),
        ("a.example.test", "::ffff:127.0.0.1", ["localhost:80"]),
        ("a.example.test", "0.0.0.0", ["localhost:80"]),
        ("a.example.test", "169.254.7.7", ["169.254.7.7:80"]),
        ("a.example.test", "10.255.1.2", ["10.255.1.2:80"]),
        ("nas.internal", "10.255.1.2", []),
    ],
)
def test_the_address_behind_an_allowed_name_is_checked_too(monkeypatch, name, address, checked):
    seen = []
    monkeypatch.setattr(proxy, "_check", lambda target, _: seen.append(target))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (address, 80))])
    proxy._allowed_addresses(name, 80, {"allowed": [], "proxies": {}}, resolve=True)
    assert seen == [f"{name}:80", *checked]


def test_the_list_starts_with_the_remotes_and_the_users_mirrors_but_not_the_projects(tmp_path):
    project = tmp_path / "shop"
    subprocess.run(["git", "init", "-q", project], check=True)
    for name, url in ("a", "git@forge.test:ada/shop.git"), ("b", "http://ada:x@old.test:8080/shop"):
        subprocess.run(["git", "-C", project, "remote", "add", name, url], check=True)
    (project / ".npmrc").write_text("registry=https://agents.test/\n")
    (tmp_path / ".npmrc").write_text(
        "\ufeff; https://comment.test\r\nregistry=https://npm.test\r\n"
    )
    environment = {"HOME": str(tmp_path), "PIP_INDEX_URL": "http://127.0.0.1:3141/simple"}
    ours = [
        each
        for each in starting_list(project, environment, Rules())
        if ".test" in each or "local" in each
    ]
    assert sorted(ours) == ["forge.test:443", "localhost:3141", "npm.test:443", "old.test:8080"]
