"""A real model behind Pi, from the web chat. `run` starts this; pytest does not find it by name."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.e2e.test_web import link, send
from tests.support.agents import pi
from tests.support.browser import PHONE, chromium, visit
from tests.support.deployment import Deployment
from tests.support.harnesses import bare_environment
from tests.support.model import scripted_model
from tests.support.programs import program
from tests.support.waiting import free_port, until

SECONDS = 900  # for a turn, on two busy cores
CONTEXT = 8192

pytestmark = pytest.mark.timeout(2 * SECONDS)


@pytest.fixture
async def llama(tmp_path):
    """The URL of llama.cpp's server."""
    port, log = free_port(), tmp_path / "llama.log"
    command = [
        program("llama-server", "llama.cpp"),
        *("--model", Path(sys.prefix, "real-model", "model.gguf")),
        *("--jinja", "--chat-template-file", Path(__file__).with_name("template.jinja")),
        *("--host", "127.0.0.1", "--port", str(port), "--parallel", "1"),
        *("--ctx-size", str(CONTEXT), "--temp", "0"),
    ]
    environment = bare_environment(tmp_path / "llama")
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        await until("llama.cpp to load the model", lambda: "listening" in log.read_text(), 300)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
async def orcalink(tmp_path, llama):
    """Orcalink's own settings are the defaults. Pi's suit a small model: one tool, few words."""
    async with scripted_model() as unused:
        deployment = Deployment(tmp_path, unused)
        table = pi.table(unused, tmp_path / "home")
    model = {"id": "m", "contextWindow": CONTEXT, "maxTokens": 200}
    served = {"baseUrl": f"{llama}/v1", "api": "openai-completions", "apiKey": "${LOOP_KEY}"}
    own = tmp_path / "home/.pi/agent"
    providers = {"providers": {"loop": served | {"models": [model]}}}
    (own / "models.json").write_text(json.dumps(providers))
    (own / "SYSTEM.md").write_text("You do what the user asks by calling the bash tool.")
    table["args"] += ["--tools", "bash"]
    deployment.host |= {"harness": "pi", "harnesses": {"pi": table}}
    del deployment.host["mode"]
    deployment.gateway["channels"] = {"web": {"listen": f"127.0.0.1:{free_port()}"}}
    yield deployment
    await deployment.close()


async def test_a_request_on_a_phone_changes_a_file_without_a_question(orcalink):
    notes = orcalink.project / "notes.txt"
    notes.write_text("eggs\n")
    await orcalink.up()
    async with chromium() as browser, visit(browser, link(orcalink), **PHONE) as page:
        await send(page, "Append the word milk to the file notes.txt, with echo.")
        chat = page.get_by_role("log")
        ended = chat.get_by_text("Done").or_(chat.get_by_text("Failed"))
        asked = chat.get_by_role("button", name="Allow", exact=True)
        await expect(ended.or_(asked).first).to_be_visible(timeout=SECONDS * 1000)
        shown = await chat.inner_text()
        await page.screenshot(path=orcalink.folder / "chat.png")
    assert "Done" in shown and "Allow" not in shown, shown
    assert notes.read_text().split() == ["eggs", "milk"], shown
