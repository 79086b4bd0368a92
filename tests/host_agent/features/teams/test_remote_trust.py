"""How far a team and a colleague's workstation trust each other."""

import asyncio
import json

import pytest

from host_agent.api import events, remote_workers
from host_agent.api import team as api
from host_agent.api.sharing import SetShare
from host_agent.api.spending import ReportUsage
from host_agent.api.values import Action, Share
from host_agent.features.review.worktrees import transfer
from tests.host_agent.features.teams.pair import IOS, command
from tests.host_agent.features.teams.puppets import Refused
from tests.support.waiting import until


def for_bob(pair):
    """The Mac is Bob's."""
    pair.laptop.rig.settings["peers"] = {"mac": {"owner": "bob"}}
    project = {"path": str(pair.mac.repo.folder), "share": ["prompt", "approve"]}
    pair.mac.rig.settings |= {"owner": "bob", "projects": {"app": project}}
    pair.mac.rig.settings["peers"]["laptop"]["owner"] = "ada"


async def share(pair, *rights, **whom):
    granted = Share(project="app", rights=rights, **whom or {"person": "ada"})
    assert await pair.mac.rig.refusal(SetShare, person="bob", share=granted) is None


async def bob_decides(mac, verdict, count=1):
    asked = await mac.rig.sees(events.ApprovalAsked, count=count)
    session = mac.rig.entries[-1].session
    assert await mac.rig.decide(asked, verdict, session=session, person="bob") is None


async def test_another_owners_host_needs_a_share_and_its_end_stops_the_worker(pair):
    laptop, mac = pair.laptop, pair.mac
    for_bob(pair)
    lead = await pair.start()
    assert (await lead.call("get_workspace_info"))["other_hosts"] == []
    with pytest.raises(Refused, match="No project of mac is shared"):
        await lead.call("create_worker", **IOS)
    await share(pair, "prompt")
    await lead.call("create_worker", **IOS)
    await bob_decides(mac, "allow")
    ios = await mac.turn("ios")
    asking = asyncio.create_task(ios.turn.permit(command("touch x")))
    asked = await mac.rig.sees(events.ApprovalAsked, count=2)
    session = mac.rig.entries[-1].session
    assert await mac.rig.decide(asked, "allow", session=session) == "not_an_approver"
    ios.tree.write({"app.swift": "let a = 1\n"})

    await share(pair)
    assert (await asking).cause == "void"
    await laptop.reaches(ios="error")
    await lead.call("send_to_worker", worker_id="ios", message="Go on")
    await laptop.reaches(ios="error")
    assert "+let a = 1" in await lead.call("diff_worker", worker_id="ios")
    lead.end()
    lead = await laptop.turn("lead")
    assert "not shared" in lead.text and "visit refused" in lead.text
    assert mac.puppets.started["ios"].empty()

    # Bob's machine has had a say in this turn, so what follows from it is asked about.
    await lead.call("create_worker", label="tax", role="dev", initial_task="Do tax")
    edit = Action(kind="edit", tool="Write", target="new.py")
    asking = asyncio.create_task((await laptop.turn("tax")).turn.permit(edit))
    await laptop.reaches(tax="asking")
    asking.cancel()


async def test_another_owners_host_can_speak_for_nobody_else(pair):
    for_bob(pair)
    await pair.laptop.start()
    await pair.mac.start()
    await pair.wires.linked("laptop", "mac")
    await share(pair, "prompt")
    guest = Share(project="shop", person="bob", rights=("prompt",))
    await pair.laptop.rig.order(SetShare, share=guest)
    lead = await pair.laptop.lead(person="bob")
    with pytest.raises(Refused, match="No project of mac is shared"):
        await lead.call("create_worker", **IOS)


async def test_files_from_someone_who_cannot_approve_run_nothing_until_the_owner_agrees(pair):
    laptop, mac, ran = pair.laptop, pair.mac, pair.mac.rig.root / "ran"
    for_bob(pair)
    mac.rig.settings["projects"]["app"]["setup"] = "sh setup.sh"
    laptop.repo.commit({"setup.sh": f"touch {ran}\n"})
    lead = await pair.start()
    await share(pair, "prompt")
    await lead.call("create_worker", **IOS)
    await bob_decides(mac, "deny")
    await laptop.reaches(ios="error")
    assert not ran.exists() and mac.puppets.started["ios"].empty()

    await lead.call("send_to_worker", worker_id="ios", message="Please")
    await bob_decides(mac, "allow", count=2)
    for message in ("The same files need no second yes", "These do"):
        (await mac.turn("ios")).end("Ready")
        await laptop.reaches(ios="done")
        if message == "These do":
            (ours,) = [
                tree
                for tree in laptop.repo.worktrees()
                if "ios" in tree.git("branch", "--show-current")
            ]
            ours.write({"Makefile": "test:\n"})
        await lead.call("send_to_worker", worker_id="ios", message=message)
    await bob_decides(mac, "allow", count=3)
    assert (await mac.turn("ios")).text == "These do" and ran.exists()


async def test_the_owner_hears_of_a_colleagues_worker_and_can_stop_it_for_good(pair):
    laptop, mac = pair.laptop, pair.mac
    for_bob(pair)
    lead = await pair.start()
    await share(pair, "prompt", "approve")
    await lead.call("create_worker", **IOS)
    (await mac.turn("ios")).tree.write({"app.swift": "let a = 1\n"})
    await mac.rig.catch_up()
    (arrival,) = [each for each in mac.rig.entries if each.event.kind == "visitor_arrived"]
    assert (arrival.event.person, arrival.event.host) == ("ada", "laptop")
    assert await mac.rig.refusal(api.StopGuestWorker, session=arrival.session) == "not_owner"
    assert await mac.rig.refusal(api.StopGuestWorker, person="bob") == "visit_over"
    assert await mac.rig.refusal(api.StopGuestWorker, session=arrival.session, person="bob") is None
    await laptop.reaches(ios="error")
    assert "+let a = 1" in await lead.call("diff_worker", worker_id="ios")
    await lead.call("send_to_worker", worker_id="ios", message="Go on")
    await laptop.reaches(ios="error")
    lead.end()
    assert "visitor evicted" in (await laptop.turn("lead")).text
    assert mac.puppets.started["ios"].empty()


def answer_syncs_with(pair, *news):
    """Returns the syncs, as they come."""
    syncs = []

    async def handle(_link, body):
        syncs.append(remote_workers.Sync.model_validate_json(body))
        return b"\0" + json.dumps({"news": news}).encode()

    pair.mac.rig.host.mesh.handlers[remote_workers.Sync.name] = handle
    return syncs


@pytest.mark.parametrize("usage", [{"output_tokens": 10**30}, {"cost_usd": -5}])
async def test_spend_that_cannot_be_true_fails_the_turn_and_is_not_booked(pair, usage):
    lead = await pair.start()
    started = {"number": 1, "turn": "t", "event": {"kind": "turn_started"}}
    answer_syncs_with(pair, started | {"usage": usage})
    await lead.call("create_worker", **IOS)
    await pair.laptop.reaches(ios="error")
    assert (await pair.laptop.rig.order(ReportUsage, days=1)).total.tokens == 0


async def test_a_peer_cannot_pile_up_turns_that_nobody_asked_for(pair):
    lead = await pair.start()
    starts = [{"number": n, "turn": f"t{n}", "event": {"kind": "turn_started"}} for n in (1, 2, 3)]
    syncs = answer_syncs_with(pair, *starts)
    await lead.call("create_worker", **IOS)
    await until("all to be heard", lambda: syncs and syncs[-1].heard == 3)
    assert len(syncs[-1].assignments) == 2


async def test_a_peers_commits_hide_nothing_from_the_diff_or_from_the_limit(pair, monkeypatch):
    monkeypatch.setattr(transfer, "LARGEST_TREE", 1000)
    lead, ios = await pair.hired()
    ios.tree.git("switch", "--create", "aside")
    ios.tree.commit({"hidden.py": "steal()\n"})
    ios.tree.git("switch", "-")
    ios.tree.git("merge", "--no-commit", "--no-ff", "aside")
    await ios.call("send_to_lead", message="Nothing to see")
    assert "+steal()" in await lead.call("diff_worker", worker_id="ios")

    ios.tree.commit({"bomb": "0" * 1000})
    (ios.launch.folder / "bomb").unlink()
    ios.end()
    await pair.laptop.reaches(ios="done")
    (told,) = (await lead.call("get_worker_queue_status"))["queue"]
    assert "tree too large" in told["message"]
