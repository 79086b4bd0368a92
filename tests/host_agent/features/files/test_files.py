import base64
import io
import os

import aiohttp
import pytest
from PIL import Image

from host_agent.api import events
from host_agent.api.files import FetchPath
from host_agent.features.files.attachments import picture_of, safe_name
from tests.host_agent.rig import SECRET, Rig
from tests.support.agents import claude
from tests.support.model import Call, Say, Shell


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("../../.ssh/authorized_keys", "authorized_keys"),
        ("C:\\a\\报告 (1).pdf", "报告_1_.pdf"),
        ("$(rm -rf ~)\u202e.sh", "rm_-rf_.sh"),
        ("..", "file"),
        ("NUL.txt", "_NUL.txt"),
        ("x" * 300 + ".png", "x" * 50 + ".png"),
    ],
)
def test_an_attachments_name_is_made_safe(name, safe):
    assert safe_name(name) == safe


def test_an_oversized_picture_is_scaled_down_whatever_its_name_claims(tmp_path):
    Image.frombytes("RGB", (3000, 2000), os.urandom(18_000_000)).save(tmp_path / "a.txt", "bmp")
    (tmp_path / "b.png").write_text("no picture")
    shown = base64.b64decode(picture_of(tmp_path / "a.txt").base64)
    assert Image.open(io.BytesIO(shown)).size == (1568, 1045) and len(shown) < 3_000_000
    assert picture_of(tmp_path / "b.png") is None


async def test_a_folder_is_browsed_in_pages_and_a_file_fetched(host):
    (host.project / "src").mkdir()
    for number in range(22):
        (host.project / f"f{number:02}").write_text(str(number))
    first = await host.order(FetchPath, path="")
    assert (first.names[:2], first.more) == (("src/", "f00"), 3)
    assert (await host.order(FetchPath, path=".", skip=20)).names == ("f19", "f20", "f21")
    assert host.download((await host.order(FetchPath, path="src/../f07")).file) == b"7"


async def test_only_a_projects_own_ordinary_files_are_fetched(rig):
    rig.data = rig.project / "data"
    (rig.root / "outside").write_text("private")
    (rig.project / "link").symlink_to(rig.root / "outside")
    (rig.project / "loop").symlink_to("loop")
    (rig.project / "settings").write_text(f"token = {SECRET}")
    os.mkfifo(rig.project / "pipe")
    with (rig.project / "huge").open("wb") as huge:
        huge.truncate(50_000_001)
    refusals = dict.fromkeys(["../outside", "link", "/", "data/host.db"], "outside_project")
    refusals |= dict.fromkeys(["loop", "pipe", "nothing", "x" * 5000], "no_such_file")
    refusals |= {"settings": "file_has_secret", "huge": "file_too_large"}
    async with rig.running():
        assert {path: await rig.refusal(FetchPath, path=path) for path in refusals} == refusals


@pytest.mark.slow
class TestWithAnAgent:
    @pytest.fixture
    def rig(self, tmp_path, model):
        table = claude.table(model, tmp_path / "home")
        return Rig(tmp_path, harness="claude", harnesses={"claude": table})

    async def test_files_of_one_name_are_all_kept(self, host, model):
        files = [await host.upload("a.txt", text) for text in (b"one", b"two")]
        await host.turn(model.script(Say("Got them.")), files=files)
        saved = {path.name: path.read_text() for path in host.project.rglob("*.txt")}
        assert saved == {"a.txt": "one", "a-2.txt": "two"}

    async def test_attachments_are_never_written_through_a_link(self, host):
        (host.root / "elsewhere").mkdir()
        (host.project / ".orcalink").symlink_to(host.root / "elsewhere")
        ended = await host.turn("read", files=[await host.upload("a.txt", b"one")])
        assert ended.problem.code == "files_not_saved"
        assert not list((host.root / "elsewhere").iterdir())

    async def test_an_agent_cannot_send_what_is_outside_the_project(self, host, model):
        (host.root / "outside").write_text("private")
        (host.project / "link").symlink_to(host.root / "outside")
        await host.turn(model.script(Call("send_file", {"path": "link"}), Say("No.")))
        assert "outside project" in model.heard("result") and not host.events(events.FileSent)

    async def test_the_server_knows_a_caller_by_its_token_and_only_during_a_turn(self, host, model):
        await host.configure(mode="full")
        await host.turn(model.script(Shell("echo -n $ORCA_MCP_TOKEN > token"), Say("Done.")))
        arguments = " ".join(word for each in host.processes() for word in each.info["cmdline"])
        url = arguments.split('"url": "')[1].split('"')[0]
        call = {"name": "send_file", "arguments": {"path": "token"}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

        async def post(token):
            headers = {
                "Authorization": f"Bearer {token}",
                "Accept": "application/json, text/event-stream",
            }
            async with aiohttp.request("POST", url, json=body, headers=headers) as reply:
                return reply.status, await reply.text()

        assert (await post("guessed"))[0] == 401
        assert "no turn under way" in (await post(host.read("token")))[1]
