"""The examples of docs/internals/extending.md, saved as the page says and run."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.deployment import Deployment
from tests.support.waiting import until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
OFFLINE = "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """To go first on Python's path: a gateway with the new files, and the package, installed."""
    folder = tmp_path_factory.mktemp("extending")
    source, site = folder / "source", folder / "site"
    page = (ROOT / "docs/internals/extending.md").read_text("utf-8")
    for name, text in re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        assert not (ROOT / name).exists() or name == "orcalink.toml", "an example only adds files"
        path = (source if name.startswith("example/") else site) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    for package in ("cards", "gateway"):
        shutil.copytree(ROOT / package, site / package, dirs_exist_ok=True)
    install = sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site
    subprocess.run([*install, source / "example"], check=True)
    return site


@pytest.fixture
async def orcalink(site, tmp_path, model):
    deployment = Deployment(tmp_path, model)
    deployment.environment["PYTHONPATH"] = str(site)
    settings = tomllib.loads((site / "orcalink.toml").read_text())
    deployment.host = settings.pop("host")
    deployment.gateway |= settings
    yield deployment
    await deployment.close()


async def test_the_command_the_harness_and_the_channel_work_together(orcalink):
    await orcalink.up()
    chat = orcalink.project / "chat"

    async def ask(text, expected):
        def heard():
            cards = (card.read_text("utf-8") for card in chat.glob("out/ada/*/card.txt"))
            return re.search(expected, "\n".join(cards))

        (draft := chat / "draft").write_text(json.dumps({"user": "ada", "text": text}))
        draft.rename(chat / "in" / f"{text.encode().hex()}.json")
        return (await until(expected, heard))[0]

    await ask("/whoami", r"You are ada\.")
    await ask("/help", "/whoami show your name here")
    await ask(await ask("hello there", r"(?<=Allow: )/approve \w+"), "HELLO THERE")


def test_the_channel_keeps_the_contract(site):
    suite = "tests/channels/contract", "-p", "tests.e2e.folder_stand_in", "-k", "folder"
    quiet = "-qx", "-p", "no:cacheprovider", f"--basetemp={site.parent / 'contract'}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *suite, *quiet],
        cwd=ROOT,
        env={"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr  # it is 5 if nothing ran
