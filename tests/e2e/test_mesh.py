"""Workstations in network namespaces of their own, which can reach only the relay."""

import pytest

from tests.support.mesh import machines
from tests.support.model import Say, Shell

pytestmark = pytest.mark.slow


@pytest.fixture
async def mesh(tmp_path):
    async with machines(tmp_path, "gpu") as deployment:
        yield deployment


async def test_a_harness_works_on_a_model_that_only_the_other_machine_can_reach(mesh):
    chat, ours, theirs = mesh.platform, mesh.models["laptop"], mesh.models["gpu"]
    mesh.hosts["laptop"]["peers"] = {"gpu": {}}
    mesh.hosts["gpu"]["peers"] = {"laptop": {"services": ["ollama"]}}
    mesh.hosts["gpu"]["services"] = {"ollama": {"url": theirs.url}, "secret": {"url": theirs.url}}
    await mesh.apart()

    await chat.say("/model scripted@gpu/secret")
    await chat.say("hello")
    await chat.sees("gpu does not offer secret")
    await chat.say("/model scripted@tower/ollama")
    await chat.say("hello")
    await chat.sees("no link to tower")

    await chat.say("/model")
    await chat.tap(await chat.sees(button="scripted@gpu/ollama"), "scripted@gpu/ollama")
    await chat.say(theirs.script(Shell("echo made > made.txt"), Say("Done on the GPU.")))
    await chat.tap(await chat.sees(button="Allow"), "Allow")
    await chat.sees("Done on the GPU.")
    assert (mesh.projects["laptop"] / "made.txt").read_text() == "made\n"
    assert {request["model"] for request in theirs.requests} == {"scripted"}

    with mesh.networks["gpu"].cut_off():
        await chat.say("hello again")
        await chat.sees("gpu is offline")
    await chat.say(theirs.script(Say("Back again.")))
    await chat.sees("Back again.")

    await chat.say("/host revoke gpu")
    await chat.tap(await chat.sees(button="Revoke"), "Revoke")
    await chat.sees("is revoked")
    await chat.say("hello once more")
    await chat.sees("no link to gpu")
    assert ours.requests == []
