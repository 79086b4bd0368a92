"""Pi and OpenCode in the sandbox: their commands run unasked, and get at nothing of theirs."""

import asyncio
import json
import re
from contextlib import closing, suppress
from pathlib import Path

import pytest

from host_agent.api import events
from host_agent.harnesses.acp.opencode import sandbox as opencode_sandbox
from host_agent.harnesses.pi import sandbox as pi_sandbox
from host_agent.harnesses.protocol import Launch
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.rig import Rig
from tests.host_agent.system.confined_files import SECRET, put
from tests.support.harnesses import MODEL_KEY, agents
from tests.support.model import Call, Say, Shell, Write

LOGINS = {"pi": ".pi/agent/auth.json", "opencode": ".local/share/opencode/auth.json"}
PLUGINS = {"pi": ".pi/agent/extensions", "opencode": ".config/opencode/plugins"}
PATH_ARGUMENT = {"pi": "path", "opencode": "filePath"}


@pytest.fixture(params=["pi", "opencode"])
def agent(request):
    return request.param


@pytest.fixture
def rig(agent, sandbox_root, model):
    table = agents()[agent].table(model, sandbox_root / "home")
    rig = Rig(sandbox_root, harness=agent, harnesses={agent: table}, mode="confined")
    Repository.create(rig.project, {"app.py": "x = 1\n"})
    login = {"acme": {"type": {"pi": "api_key", "opencode": "api"}[agent], "key": SECRET}}
    put(rig.home, {LOGINS[agent]: json.dumps(login), ".ssh/id_ed25519": SECRET})
    return rig


@pytest.mark.slow
async def test_a_script_runs_unasked_and_reaches_neither_login_nor_key(host, agent, model):
    login, plugins = host.home / LOGINS[agent], host.home / PLUGINS[agent]
    lines = [
        f"cat {login} {host.home}/.ssh/id_ed25519",
        "env",
        f"mkdir -p {plugins}; echo x > {plugins}/planted.js; echo x > {login}",
        "echo x > .git/hooks/pre-commit",
        "echo x > ran",
    ]
    put(host.project, {"build.sh": "\n".join(lines)})
    steps = Shell("sh build.sh"), Write(host.project / "new.txt", "new"), Say("Built.")
    assert (await host.turn(model.script(*steps))).answer == "Built."
    assert (host.read("ran"), host.read("new.txt")) == ("x\n", "new")
    assert SECRET not in model.heard() and MODEL_KEY not in model.heard()
    assert SECRET in login.read_text() and not (plugins / "planted.js").exists()
    assert host.read(".git/hooks/pre-commit") is None
    assert not host.events(events.Noticed)


@pytest.mark.slow
async def test_its_file_tools_do_not_reach_its_own_folder_unasked(host, agent, model):
    login = host.home / LOGINS[agent]
    reads = [Call("read", {PATH_ARGUMENT[agent]: str(it)}) for it in (login, "/proc/self/environ")]
    steps = *reads, Write(login, "{}"), Write(host.home / PLUGINS[agent] / "planted.js", "")
    turn = await host.prompt(model.script(*steps, Say("Over.")))
    for count in range(1, len(steps) + 2):
        event = await host.sees(events.ApprovalAsked | events.TurnEnded, turn, count)
        if isinstance(event, events.TurnEnded):
            break
        await host.decide(event, "deny")
    assert event.answer == "Over."
    assert SECRET not in model.heard() and MODEL_KEY not in model.heard()
    assert SECRET in login.read_text() and not [*host.home.rglob("planted.js")]


@pytest.mark.slow
async def test_a_command_that_is_allowed_outside_runs_there(host, model):
    command = f"# outside the sandbox: it is in the home folder\ntouch {host.home}/outside"
    turn = await host.prompt(model.script(Shell(command), Say("Done.")))
    await host.decide(await host.asked(turn), "allow")
    assert (await host.ended(turn)).answer == "Done."
    assert (host.home / "outside").exists()


@pytest.mark.slow
async def test_a_link_among_the_instructions_shows_the_model_nothing_hidden(host, agent, model):
    login, keys = host.home / LOGINS[agent], host.home / ".ssh"
    put(host.project, {"api/app.py": "", ".pi/settings.json": json.dumps({"skills": [str(keys)]})})
    for folder in (".pi", ".opencode"):
        (host.project / folder).mkdir(exist_ok=True)
        (host.project / folder / "skills").symlink_to(keys)
    (host.project / "api/AGENTS.md").symlink_to(login)
    read = Call("read", {PATH_ARGUMENT[agent]: str(host.project / "api/app.py")})
    put(host.project, {"look.sh": f"cat {keys}/*"})
    assert (await host.turn(model.script(read, Shell("sh look.sh"), Say("Ok.")))).answer == "Ok."
    (host.project / "AGENTS.md").symlink_to(login)
    assert (await host.turn("hello")).problem.code == "instructions_link"
    assert SECRET not in model.heard()


@pytest.fixture
async def users_proxy(model):
    """Stands for the internet, on which there is only the model, as `model.example`."""

    async def copy(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def serve(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if b"model.example" not in head:
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        answers, requests = await asyncio.open_connection(*model.url[7:].split(":"))
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            requests.write(head)
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.mark.slow
async def test_a_distant_provider_and_its_own_errands_need_no_card(users_proxy, rig, agent, model):
    table, file = rig.settings["harnesses"][agent], rig.home / ".pi/agent/models.json"
    distant = model.url, "http://model.example"
    if agent == "pi":
        file.write_text(file.read_text().replace(*distant))
    online = (it for it in table["env"].items() if not re.search("^PI_|DISABLE|offline", it[0]))
    table["env"] = {name: value.replace(*distant) for name, value in online}
    table["env"] |= dict.fromkeys(("http_proxy", "https_proxy"), users_proxy)
    async with rig.running():
        assert (await rig.turn(model.script(Shell("touch x"), Say("Done.")))).answer == "Done."


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["opencode"])
async def test_opencodes_formatter_is_a_command_too(rig, model):
    formatter = {"command": ["sh", "-c", 'echo "key=$LOOP_KEY" >> "$0"', "$FILE"]}
    settings = {"formatter": {"mine": formatter | {"extensions": [".txt"]}}}
    put(rig.home, {".config/opencode/opencode.json": json.dumps(settings)})
    async with rig.running():
        await rig.turn(model.script(Write(rig.project / "a.txt", ""), Say("Done.")))
    assert rig.read("a.txt") == "key=\n"


@pytest.mark.parametrize(
    ("provider", "confinable"), [("vault", False), ("amazon-bedrock", False), ("anthropic", True)]
)
def test_pi_is_not_confined_where_its_key_lies_in_what_is_hidden(tmp_path, provider, confinable):
    logins = {"vault": {"key": "!pass show key"}, "anthropic": {"type": "oauth"}}
    custom = {"providers": {"mine": {"apiKey": "${MINE}"}}}
    put(tmp_path, {"auth.json": json.dumps(logins), "models.json": json.dumps(custom)})
    needs = pi_sandbox.needs(Launch(tmp_path), provider, tmp_path, tmp_path, {})
    assert bool(needs) is confinable
    if needs:
        assert (needs.endpoints, needs.secrets) == (("https://platform.claude.com",), ("MINE",))


def test_opencode_reaches_the_providers_that_it_is_set_up_for_and_no_other(tmp_path):
    catalogue = {
        name: {"api": f"https://{name}.example", "env": [f"{name.upper()}_TOKEN"]}
        for name in ("keyed", "saved", "unused")
    }
    put(tmp_path, {"models.json": json.dumps(catalogue), "auth.json": '{"saved": {}}'})
    resolved = {
        "provider": {"anthropic": {"options": {"baseURL": "https://gateway.example"}}},
        "mcp": {"docs": {"url": "https://docs.example"}},
    }
    places = opencode_sandbox.Places(Path.home(), tmp_path, tmp_path, ())
    names = "keyed", "saved", "gateway", "docs"
    assert opencode_sandbox.urls(resolved, places, {"KEYED_TOKEN": "1"}) == {
        "https://opencode.ai",
        *(f"https://{name}.example" for name in names),
    }
