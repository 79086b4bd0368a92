"""The real Claude Code, on workstations in network namespaces that can reach only the relay."""

import socket

import pytest
from yarl import URL

from tests.host_agent.features.review.repository import Repository
from tests.support.mesh import RELAY, machines
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_machines_that_cannot_reach_each_other_share_a_model_and_a_team(tmp_path):
    async with machines(tmp_path, "gpu", "mac") as mesh:
        repo = Repository.create(mesh.projects["laptop"], {"price.py": "TOTAL = 1\n"})
        Repository.create(mesh.projects["gpu"], {})
        server = {"url": mesh.models["gpu"].url}
        mesh.hosts["laptop"] |= {"max_mode": "full", "peers": {"gpu": {}, "mac": {}}}
        mesh.hosts["mac"]["peers"] = {"laptop": {}, "gpu": {}}
        mesh.hosts["gpu"] |= {
            "max_mode": "ask",
            "peers": {"laptop": {"services": ["ollama"], "projects": ["shop"]}},
            "services": {"ollama": server, "secret": server},
        }
        await mesh.apart()

        only_the_relay_can_be_reached(mesh)
        await what_is_not_offered_is_refused(mesh)
        await a_turn_runs_on_the_lent_model(mesh)
        await a_remote_commit_is_reviewed_and_merged_across_a_cut(mesh, repo)
        await revoking_the_lender_ends_the_loan(mesh)


def only_the_relay_can_be_reached(mesh):
    def reaches(name, address):
        with mesh.networks[name].entered(), socket.socket() as probe:
            probe.settimeout(5)
            return probe.connect_ex(address) == 0

    for name, network in mesh.networks.items():
        with (
            network.entered(),
            socket.create_server(("", 0)) as door,
            socket.create_connection(RELAY) as out,
        ):
            wire = out.getsockname()[0], door.getsockname()[1]
            model = "127.0.0.1", URL(mesh.models[name].url).port
            for caller in mesh.networks:
                assert reaches(caller, wire) == (caller == name)
                # Each has a loopback of its own, where its own model may have the same port.
                if caller == name or URL(mesh.models[caller].url).port != model[1]:
                    assert reaches(caller, model) == (caller == name)


async def what_is_not_offered_is_refused(mesh):
    chat = mesh.platform
    for host, model, refusal in (
        ("mac", "scripted@gpu/ollama", "no link to gpu"),  # it names gpu, but gpu does not name it
        ("laptop", "scripted@gpu/secret", "gpu does not offer secret"),
    ):
        await chat.say(f"/host {host}")
        await chat.say(f"/model {model}")
        await chat.say("hello")
        await chat.sees(refusal, seconds=60)
    assert not any(model.requests for model in mesh.models.values())


async def a_turn_runs_on_the_lent_model(mesh):
    chat, theirs = mesh.platform, mesh.models["gpu"]
    await chat.say("/model")
    await chat.tap(await chat.sees(button="scripted@gpu/ollama"), "scripted@gpu/ollama")
    await chat.say(theirs.script(Shell("echo made > made.txt"), Say("Done on the GPU.")))
    await chat.tap(await chat.sees("made.txt", button="Allow", seconds=90), "Allow")
    await chat.sees("Done on the GPU.")
    assert (mesh.projects["laptop"] / "made.txt").read_text() == "made\n"
    assert {request["model"] for request in theirs.requests} == {"scripted"}

    with mesh.networks["gpu"].cut_off():
        await chat.say("hello again")
        await chat.sees("gpu is offline", seconds=60)
    await until("its return", lambda: mesh.log("gateway").count("gpu is online") == 2, 60)
    await chat.say(theirs.script(Say("Back again.")))
    await chat.sees("Back again.", seconds=60)
    assert mesh.models["laptop"].requests == []


async def a_remote_commit_is_reviewed_and_merged_across_a_cut(mesh, repo):
    chat, ours, theirs = mesh.platform, mesh.models["laptop"], mesh.models["gpu"]
    review = [Call(tool, {"worker_id": "train"}) for tool in ("diff_worker", "merge_worker")]
    report = ours.script(*review, Call("end_team"), Say("It is in."))
    commit = "git -c user.name=W -c user.email=w@example.com commit -qam 'Raise the total'"
    task = theirs.script(
        Shell(f"echo 'TOTAL = 2' > price.py && {commit}"), working := Hold(), Say(report)
    )
    worker = {"label": "train", "role": "developer", "initial_task": task}
    hires = [Call("create_worker", worker | {"host": host}) for host in ("mac", "gpu")]
    await chat.say("/model default")
    await chat.say("/mode full")
    await chat.say("/team " + ours.script(*hires, Say(" ")))
    asking = await chat.sees("Raise the total", button="Allow", seconds=90)
    assert "train · gpu" in asking.text
    assert "No project of mac is shared" in ours.heard("result")
    await chat.tap(asking, "Allow")
    await until("its commit", lambda: working.reached, 60)
    await chat.sees("train · claude · gpu · working")

    with mesh.networks["gpu"].cut_off():
        working.release()
        await chat.sees("train · claude · gpu is offline", seconds=60)
    final = await chat.sees("The team has finished", button="Merge into main", seconds=90)
    assert "+TOTAL = 2" in ours.heard("result")
    assert (ours.starts(report), theirs.starts(task)) == (1, 1)
    await chat.tap(final, "Merge into main")
    await chat.sees("into main")
    assert repo.git("log", "-1", "--format=%an: %s") == "W: Raise the total"
    assert (repo.folder / "price.py").read_text() == "TOTAL = 2\n"


async def revoking_the_lender_ends_the_loan(mesh):
    chat = mesh.platform
    await chat.say("/model scripted@gpu/ollama")
    await chat.say("/host revoke gpu")
    await chat.tap(await chat.sees(button="Revoke"), "Revoke")
    await chat.sees("is revoked")
    await chat.say("hello once more")
    await until("a refusal like the Mac's", lambda: len(chat.showing("no link to gpu")) == 2, 60)
