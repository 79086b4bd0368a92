"""What the released Orcalink stored and left in a chat, met by today's. The release really runs."""

import io
import os
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.host_agent.features.review.repository import Repository
from tests.support import postgres
from tests.support.model import Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

RELEASE = "fe93da3"
PACKAGES = ("cards", "channels", "gateway", "host_agent", "orcalink", "relay", "storage")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder of its source."""
    root, folder = Path(__file__).parents[2], tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE, *PACKAGES], cwd=root, capture_output=True)
    if archive.returncode:
        missing = f"needs the commit {RELEASE}: clone the repository with its history"
        pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder, filter="data")
    return folder


@pytest.fixture
def released(orcalink, release):
    """Parts that are started within this run the release."""

    @contextmanager
    def within():
        orcalink.environment["PYTHONPATH"] = str(release)
        yield
        del orcalink.environment["PYTHONPATH"]

    return within


async def stop(orcalink, *parts):
    for part in parts:
        orcalink.processes[part].terminate()
        await orcalink.exits(part)


async def linked(orcalink, times):
    await until("the link", lambda: orcalink.log("gateway").count("laptop is online") == times)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_a_released_host_goes_on_under_an_upgraded_gateway(
    orcalink, chat, released, database
):
    Repository.create(orcalink.project, {"price.py": "TOTAL = 1\n"})
    orcalink.host["harness"] = "shell"
    if database == "postgres":
        orcalink.gateway["gateway"]["database_url"] = postgres.cluster().new_database()
    with released():
        await orcalink.apart()
        await linked(orcalink, 1)
    await chat.say("/cron every 2h sh echo tick")
    job = await chat.sees("echo tick", button="Pause")
    await chat.say("/mode")
    picker = await chat.sees(button="auto")
    await chat.say("echo 'TOTAL = 2' > price.py")
    approval = await chat.sees("TOTAL = 2", button="Allow")
    await chat.say("touch queued")
    queued = await chat.sees("Queued", button="Cancel")

    await stop(orcalink, "gateway")
    orcalink.start("gateway")
    await linked(orcalink, 2)

    await chat.tap(queued, "Cancel")
    await chat.sees("Cancelled")
    await chat.tap(approval, "Allow")
    result = await chat.sees("price.py +1 −1", button="Undo")
    await chat.tap(result, "Diff")
    await chat.sees("-TOTAL = 1\n+TOTAL = 2")
    await chat.tap(job, "Pause")
    await chat.sees("echo tick", button="Resume")
    await chat.tap(picker, "auto")
    await chat.say("/undo")
    await chat.sees("Undone")
    await chat.say("echo unasked > proof")
    await until("a command in auto", lambda: orcalink.read("proof"))
    assert (orcalink.read("price.py"), orcalink.read("queued")) == ("TOTAL = 1\n", "")
    assert "Traceback" not in orcalink.log("gateway")


async def test_conversations_snapshots_worktrees_and_backups_outlast_an_upgrade(
    orcalink, chat, model, released
):
    repo = Repository.create(orcalink.project, {"price.py": "TOTAL = 1\n"})
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    with released():
        await orcalink.up()
    await chat.say(model.script(Shell("echo 'TOTAL = 2' > price.py"), Say("Doubled.")))
    edited = await chat.sees("Doubled.", button="Diff")
    await chat.say("/project shop @menu")
    await chat.say("about SOUP " + model.script(Shell("echo soup > menu"), Say("Cooked.")))
    apart = await chat.sees("Cooked.", button="Merge")
    await chat.say("/memory add Prices are in cents")
    await chat.sees("Remembered")
    with released():
        orcalink.configure("backup", {"data_dir": str(orcalink.folder / "data/up")})
        await orcalink.run("backup", "backup", orcalink.folder / "old.zip")
    await stop(orcalink, "up")
    assert repo.git("for-each-ref", "refs/orcalink")

    orcalink.start("up")
    await chat.tap(edited, "Diff")
    await chat.sees("-TOTAL = 1\n+TOTAL = 2")
    assert not repo.git("for-each-ref", "refs/orcalink")
    await chat.say(model.script(Say("Still here.")))
    await chat.sees("Still here.")
    assert "about SOUP" in model.heard("user", last=True)
    await chat.tap(apart, "Merge")  # which names no branch
    await chat.tap(await chat.sees("Merge into main?"), "Merge into main")
    await until("the merge", lambda: orcalink.read("menu"))
    assert (orcalink.read("menu"), orcalink.read("price.py")) == ("soup\n", "TOTAL = 2\n")

    await stop(orcalink, "up")
    await orcalink.run("up", "restore", orcalink.folder / "old.zip")
    orcalink.start("up")
    await until("the channel", lambda: orcalink.log("up").count(": receiving") == 3)
    await chat.say("/memory search cents")
    await chat.sees("1. Prices are in cents")
    assert "Traceback" not in orcalink.log("up")
