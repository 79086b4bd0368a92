"""A team on the laptop, with workers on the Mac, over a real relay."""

import asyncio
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from host_agent.api import events
from host_agent.api import team as api
from host_agent.api.spending import ReportUsage
from host_agent.api.values import Usage
from host_agent.features.review.worktrees import transfer
from host_agent.features.teams.remote.sync_loop import SyncLoops
from host_agent.harnesses.protocol import Spent, ToolCall
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.pair import IOS, command
from tests.host_agent.features.teams.puppets import Refused
from tests.support.waiting import until


async def test_work_goes_out_and_comes_back_in_small_bundles_and_leaves_nothing(pair, monkeypatch):
    laptop, mac, sizes, bundle = pair.laptop, pair.mac, [], transfer.bundle

    async def measured(*arguments):
        sizes.append(len(made := await bundle(*arguments)))
        assert made == await bundle(*arguments), "a transfer that was cut could not resume"
        return made

    monkeypatch.setattr(transfer, "bundle", measured)
    laptop.repo.commit({"big.txt": os.urandom(50_000).hex()})
    mac.repo.git("pull")
    laptop.repo.commit({"unpushed.txt": "new\n"})
    lead, ios = await pair.hired()
    (other,) = (await lead.call("get_workspace_info"))["other_hosts"]
    assert (other["host"], other["projects"]) == ("mac", ["app"]) and other["os"]
    assert "puppet" in other["agents"] and "shell" not in other["agents"]
    assert (await lead.call("list_available_models", host="mac"))[0]["id"] == "mac"
    assert ios.launch.folder.is_relative_to(mac.rig.data) and ios.text == "Do ios"
    assert (ios.launch.folder / "unpushed.txt").exists()

    ios.tree.git("rm", "old.txt")
    ios.tree.commit({"app.swift": "let a = 1\n"})
    ios.tree.write({"loose.swift": "let b = 2\n"})
    assert (await ios.call("read_board"))["goal"] == "Ship it"
    with pytest.raises(Refused, match="Bounced"):
        await ios.call("send_message", to="nobody", act="inform", body="Hello")
    await ios.call("send_to_lead", message="Ready")
    diff = await lead.call("diff_worker", worker_id="ios")
    assert all(each in diff for each in ("+let a = 1", "+let b = 2", "-old"))
    ios.end()
    await laptop.shows(state="done", host="mac", added=2)
    assert "Merged" in await lead.call("merge_worker", worker_id="ios")
    branch = (await laptop.view()).branch
    assert laptop.repo.git("log", "--format=%s", "-2", branch).split("\n") == ["ios: dev", "Work"]
    packs = mac.repo.folder / ".git/objects/pack"
    assert any(packs.glob("*.keep"))
    await lead.call("end_team")
    await until("the Mac to tidy up", lambda: not any(packs.glob("*.keep")))
    assert mac.repo.git("branch") == "* main" and not mac.repo.worktrees()
    assert not laptop.repo.worktrees() and max(sizes) < 5000


async def test_a_conflict_is_resolved_there_even_in_an_unrelated_repository(pair):
    laptop, mac = pair.laptop, pair.mac
    mac.rig.settings["projects"]["app"] = str(empty := mac.rig.root / "empty")
    empty.mkdir()
    Repository.create(empty, {})
    lead, ios = await pair.hired()
    await lead.call("create_worker", label="tax", role="dev", initial_task="Do tax")
    await laptop.finish("tax", {"price.py": "TOTAL = 2\n"})
    await lead.call("merge_worker", worker_id="tax")
    ios.tree.write({"price.py": "TOTAL = 3\n"})
    ios.end("Ready")
    await laptop.reaches(ios="done")
    ios.tree.write({"by_hand.txt": "after its turn\n"})
    for resolution in ({}, {"price.py": "TOTAL = 5\n"}):
        assert "a conflict in:\nprice.py" in await lead.call("merge_worker", worker_id="ios")
        ios = await mac.turn("ios")
        assert "<<<<<<<" in (ios.launch.folder / "price.py").read_text()
        ios.tree.write(resolution)
        ios.end("Resolved")
        await laptop.reaches(ios="done")
    await mac.sleep()  # what has come back needs it no more
    assert "Merged" in await lead.call("merge_worker", worker_id="ios")
    branch = (await laptop.view()).branch
    assert laptop.repo.git("show", f"{branch}:price.py") == "TOTAL = 5"
    assert laptop.repo.git("show", f"{branch}:by_hand.txt") == "after its turn"


async def test_words_cross_once_after_a_cut_and_a_restart_of_either_host(pair):
    laptop, mac = pair.laptop, pair.mac
    lead, ios = await pair.hired()
    await mac.sleep()
    await laptop.shows(presence="offline")
    assert (await lead.call("get_workspace_info"))["other_hosts"] == [
        {"host": "mac", "online": False}
    ]
    await lead.call("send_to_worker", worker_id="ios", message="Second")
    lead.end()
    await laptop.rig.ended(laptop.first)
    await laptop.stop()

    with pytest.raises(Refused, match="does not answer"):
        await ios.call("read_board")
    ios.tree.write({"app.swift": "let a = 1\n"})
    assert "stored" in await ios.call("send_to_lead", message="Half done")
    await ios.call("send_message", to="nobody", act="inform", body="Hello")
    await mac.stop()
    await mac.start()
    await laptop.start()

    second = await mac.turn("ios")
    lead = await laptop.turn("lead")
    second.end("All done")
    await laptop.shows(state="done", presence="online")
    queue = (await lead.call("get_worker_queue_status"))["queue"]
    heard = lead.text + "".join(each["message"] for each in queue)
    assert [heard.count(x) for x in ("Half done", "Bounced", "cut off", "All done")] == [1] * 4
    assert second.text == "Second" and mac.puppets.started["ios"].empty()
    assert "+let a = 1" in await lead.call("diff_worker", worker_id="ios")


async def test_a_lost_reply_repeats_nothing(pair):
    lost = set()

    def losing_first_replies(name, handler):
        async def handle(link, body):
            reply = await handler(link, body)
            if (name, body[:2000], reply) not in lost and len(lost) < 40:
                lost.add((name, body[:2000], reply))
                link.close()
            return reply

        return handle

    lead = await pair.start()
    handlers = pair.mac.rig.host.mesh.handlers
    for name in ("visit.place", "visit.sync", "visit.collect"):
        handlers[name] = losing_first_replies(name, handlers[name])
    await lead.call("create_worker", **IOS)
    ios = await pair.mac.turn("ios")
    ios.tree.write({"app.swift": "let a = 1\n"})
    ios.end("Ready")
    await pair.laptop.shows(state="done", added=1)
    (report,) = (await lead.call("get_worker_queue_status"))["queue"]
    assert report["message"].count("Ready") == 1 and pair.mac.puppets.started["ios"].empty()
    assert {name for name, *_ in lost} == {"visit.place", "visit.sync", "visit.collect"}


async def test_a_placing_that_is_repeated_while_the_first_is_at_work_succeeds(pair, monkeypatch):
    lead, unbundle, repeated = await pair.start(), transfer.unbundle, asyncio.Event()
    mesh, links = pair.mac.rig.host.mesh, []
    place = mesh.handlers["visit.place"]

    async def cut_at_first(link, body):
        links.append(link)
        (link.close if len(links) == 1 else repeated.set)()
        return await place(link, body)

    async def slowly(*arguments):
        await repeated.wait()
        await unbundle(*arguments)

    mesh.handlers["visit.place"] = cut_at_first
    monkeypatch.setattr(transfer, "unbundle", slowly)
    await lead.call("create_worker", **IOS)
    assert (await pair.mac.turn("ios")).text == "Do ios"


async def test_a_worker_is_not_disowned_while_its_sync_loop_is_down(pair, monkeypatch):
    async def never(_loops):
        await asyncio.Future()

    _, ios = await pair.hired()
    await pair.laptop.stop()
    with monkeypatch.context() as patch:
        patch.setattr(SyncLoops, "run", never)
        ios.end("Ready")
        await pair.mac.rig.sees(events.TurnEnded)
        await pair.laptop.start()
        handlers, notified = pair.laptop.rig.host.mesh.handlers, []
        answer = handlers["visit.nudge"]

        async def noting(link, body):
            notified.append(await answer(link, body))
            return notified[-1]

        handlers["visit.nudge"] = noting
        await until("a notice", lambda: notified)
        assert b"true" in notified[0]
    await pair.laptop.stop()
    await pair.laptop.start()
    await pair.laptop.reaches(ios="done")


async def test_a_worker_whose_lead_has_lost_its_store_gives_up_its_place(pair):
    pair.mac.rig.settings["max_workers"] = 1
    lead, ios = await pair.hired()
    await lead.call("send_to_worker", worker_id="ios", message="Go on")
    ios.end("Ready")
    ios = await pair.mac.turn("ios")
    await pair.laptop.reaches(ios="running")
    await ios.call("read_board")
    await pair.laptop.stop()
    shutil.rmtree(pair.laptop.rig.data)
    await pair.laptop.start()
    assert (await pair.mac.rig.sees(events.TurnEnded, count=2)).outcome == "stopped"
    await (await pair.laptop.lead()).call("create_worker", **IOS)
    assert (await pair.mac.turn("ios")).text == "Do ios"


async def test_a_guest_worker_is_forgotten_long_after_it_has_left_and_not_while_it_is_there(pair):
    async def rows_after_a_start(days_unused):
        await pair.mac.stop()
        with closing(sqlite3.connect(pair.mac.rig.data / "host.db")) as database, database:
            backdate = "UPDATE guest_workers SET archived_at = ? WHERE archived_at > 0"
            database.execute(backdate, [time.time() - days_unused * 86400])
        await pair.mac.start()
        with closing(sqlite3.connect(pair.mac.rig.data / "host.db")) as database:
            return database.execute("SELECT count(*) FROM guest_workers").fetchone()[0]

    lead, ios = await pair.hired()
    ios.end("Ready")
    await pair.laptop.shows(state="done")
    assert await rows_after_a_start(days_unused=91) == 1
    await lead.call("archive_worker", worker_id="ios")
    await until("the Mac to tidy up", lambda: not pair.mac.repo.worktrees())
    assert await rows_after_a_start(days_unused=89) == 1
    assert await rows_after_a_start(days_unused=91) == 0


async def test_steering_stopping_and_ending_reach_it_and_late_work_is_kept(pair):
    laptop, mac = pair.laptop, pair.mac
    lead, ios = await pair.hired()
    await laptop.rig.order(api.TellWorker, worker="ios", text="In blue")
    await until("the steer", lambda: ios.agent.steered == ["In blue"])
    await lead.call("interrupt_worker", worker_id="ios", message="This instead")
    ios = await mac.turn("ios")
    assert ios.text == "This instead"
    assert (await lead.call("get_worker_queue_status"))["queue"] == []

    await mac.sleep()
    await laptop.shows(presence="offline")
    ios.tree.write({"late.swift": "let c = 3\n"})
    assert (await lead.call("end_team"))["still_on_other_hosts"] == {"ios": "mac"}
    await mac.wake()
    await until("the Mac to tidy up", lambda: not mac.repo.worktrees())
    await laptop.shows(state="archived", kept=True, left_on="")
    assert [(tree.folder / "late.swift").exists() for tree in laptop.repo.worktrees()] == [True]


async def test_work_outlives_the_peers_worktree_and_its_store(pair):
    laptop, mac = pair.laptop, pair.mac
    lead, ios = await pair.hired()
    ios.end("Building in the background")
    await laptop.reaches(ios="done")
    ios.agent.speak_up()
    ios = await mac.turn("ios")
    await laptop.reaches(ios="running")
    ios.tree.write({"app.swift": "let a = 1\n"})
    ios.end("Built")
    await laptop.shows(state="done", added=1)

    shutil.rmtree(ios.launch.folder)
    await lead.call("send_to_worker", worker_id="ios", message="Go on")
    assert ((await mac.turn("ios")).launch.folder / "app.swift").exists()
    await mac.stop()
    shutil.rmtree(mac.rig.data)
    await mac.start()
    await laptop.reaches(ios="error")
    await lead.call("send_to_worker", worker_id="ios", message="Once more")
    assert ((await mac.turn("ios")).launch.folder / "app.swift").exists()


async def test_work_that_cannot_come_back_is_named_and_stays(pair, monkeypatch):
    monkeypatch.setattr(transfer.plumbing, "LARGEST_FILE", 100)
    lead, ios = await pair.hired()
    ios.tree.write({"weights.bin": "w" * 101})
    ios.end("Trained")
    await pair.laptop.reaches(ios="done")
    (told,) = (await lead.call("get_worker_queue_status"))["queue"]
    assert "weights.bin comes only once it is committed" in told["message"]
    await lead.call("archive_worker", worker_id="ios")
    await until("its dismissal", lambda: ios.agent.state == "dead")
    await pair.laptop.shows(left_on=ios.tree.git("branch", "--show-current"))
    assert (ios.launch.folder / "weights.bin").exists()


async def test_a_bundle_over_the_limit_fails_the_turn_and_tells_the_lead(pair, monkeypatch):
    monkeypatch.setattr(transfer, "LARGEST_FILE", 10)
    lead = await pair.start()
    await lead.call("create_worker", **IOS)
    lead.end()
    assert "bundle too large" in (await pair.laptop.turn("lead")).text


async def test_its_spend_counts_against_the_teams_budget(pair):
    pair.laptop.rig.settings["budgets"] = {"session_tokens": 1000}
    lead, ios = await pair.hired()
    await ios.turn.report(Spent(Usage(input_tokens=1200)))
    await ios.turn.report(ToolCall("1", "Bash", "make", {}))
    await pair.laptop.shows(state="error", usage=Usage(input_tokens=1200).model_dump())
    (told,) = (await lead.call("get_worker_queue_status"))["queue"]
    assert "session budget stopped" in told["message"]
    assert (await pair.laptop.rig.order(ReportUsage, days=1)).total.tokens == 1200


async def test_the_peer_applies_its_own_mode_cap_rules_and_approvals(pair):
    laptop, mac = pair.laptop, pair.mac
    project = {"path": str(mac.repo.folder), "deny": "$ rm *", "setup": "echo ready > .ready"}
    mac.rig.settings |= {"mode": "ask", "max_mode": "ask", "projects": {"app": project}}
    _, ios = await pair.hired()
    assert (ios.launch.folder / ".ready").exists()
    assert (await ios.turn.permit(command("rm x"))).cause == "forbidden"
    asking = asyncio.create_task(ios.turn.permit(command("touch x")))
    asked = await mac.rig.sees(events.ApprovalAsked)
    await laptop.shows(state="asking")
    (guest,) = [e for e in mac.rig.entries if isinstance(e.event, events.ApprovalAsked)]
    assert await mac.rig.decide(asked, "allow", session=guest.session) is None
    assert await asking is None
    await laptop.shows(state="running")
    assert mac.rig.events(events.SessionChanged)[0].parent == "s"

    await laptop.rig.configure(mode="plan")
    await mac.rig.sees(events.SessionChanged, count=len(mac.rig.events(events.SessionChanged)) + 1)
    assert (await ios.turn.permit(command("touch x"))).cause == "read_only"
    await laptop.rig.catch_up()
    assert not laptop.rig.events(events.ApprovalAsked)


async def test_only_what_a_peer_offers_can_be_asked_for(pair):
    lead = await pair.start()
    for wrong, said in (
        ({"host": "gpu"}, "peer unknown"),
        ({"project": "private"}, "one of mac's: app"),
        ({"agent": "shell"}, "Set agent"),
        ({"host": "laptop"}, "works in shop"),
    ):
        with pytest.raises(Refused, match=said):
            await lead.call("create_worker", **IOS | wrong)
    await pair.mac.sleep()
    with pytest.raises(Refused, match="peer offline"):
        await lead.call("create_worker", **IOS)
    assert await lead.call("list_workers") == []


@pytest.mark.parametrize("revoked", ["mac", "laptop"])
async def test_revocation_ends_the_worker_visibly_and_keeps_its_files(pair, revoked):
    laptop, mac = pair.laptop, pair.mac
    lead, ios = await pair.hired()
    ios.tree.write({"app.swift": "let a = 1\n"})
    lead.end()
    await pair.wires.revoke(revoked)
    if revoked == "mac":
        assert (await laptop.rig.sees(events.Noticed)).problem.code == "worker_cut_off"
        assert "worker cut off" in (await laptop.turn("lead")).text
        branch = ios.tree.git("branch", "--show-current")
        await laptop.shows(state="error", presence="gone", left_on=branch)
    else:
        assert (await mac.rig.sees(events.Noticed)).problem.code == "lead_cut_off"
        assert (await mac.rig.sees(events.TurnEnded)).outcome == "stopped"
    assert (ios.launch.folder / "app.swift").exists()


async def test_credential_files_cross_in_neither_direction(pair):
    pair.laptop.repo.write({".env": "KEY=mine\n", "deploy/id_rsa": "mine\n", "draft": "x\n"})
    lead, ios = await pair.hired()
    assert "draft" in (history := ios.tree.git("log", "--all", "--name-only"))
    assert ".env" not in history and "id_rsa" not in history
    assert not any((ios.launch.folder / name).exists() for name in (".env", "deploy/id_rsa"))
    ios.tree.write({".env": "KEY=hunter2hunter2\n"})
    ios.end("Ready")
    await pair.laptop.reaches(ios="done")
    (told,) = (await lead.call("get_worker_queue_status"))["queue"]
    assert ".env may hold credentials" in told["message"] and "commit" not in told["message"]
