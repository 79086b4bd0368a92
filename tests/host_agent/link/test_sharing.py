"""The host enforces shares and approval rules itself, whatever a gateway sends."""

import time

import pytest

from host_agent.api import events, invokes
from host_agent.api.files import FetchPath
from host_agent.api.sharing import SetShare
from host_agent.api.values import Setup, Share
from host_agent.api.worktree import OpenPullRequest
from host_agent.settings import HostSettings
from tests.support.waiting import until

PUSH = {"match": "$ touch pushed", "people": ["Ada", "bob", "carol"], "count": 2}


def projects(rig, **keys):
    shop = {"path": str(rig.project), "share": ["prompt", "approve"]} | keys
    return {"projects": {"shop": shop, "blog": str(rig.root)}, "sh": "guests"}


async def share(rig, *rights, project="shop", **whom):
    return await rig.refusal(SetShare, share=Share(project=project, rights=rights, **whom))


async def test_a_share_covers_one_project_and_one_person_or_group(rig):
    async with rig.running(**projects(rig)):
        await share(rig, "prompt", person="bob")
        await share(rig, "prompt", chat="slack C1")
        await share(rig, "prompt", person="dan", until=time.time() - 1)
        attempts = [
            ({"person": "bob"}, "shop", None),
            ({"person": "bob"}, "blog", "not_shared"),
            ({"person": "carol", "chat": "slack C1"}, "shop", None),
            ({"person": "carol", "chat": "slack C2"}, "shop", "not_shared"),
            ({"person": "carol"}, "shop", "not_shared"),
            ({"person": "dan"}, "shop", "not_shared"),
        ]
        for who, project, refusal in attempts:
            fields = {"text": "ls", "setup": Setup(project=project), "session": project}
            assert await rig.refusal(invokes.Prompt, **fields, **who) == refusal, who
        # The session's project counts, not what the order claims.
        await rig.prompt("ls", session="blog", setup=Setup(project="blog"))
        claimed = {"text": "ls", "session": "blog", "setup": Setup(project="shop"), "person": "bob"}
        assert await rig.refusal(invokes.Prompt, **claimed) == "not_shared"


async def test_the_file_bounds_what_can_be_shared_also_afterwards(rig):
    async with rig.running(**projects(rig)):
        assert await share(rig, "approve", person="bob", project="blog") == "not_shareable"
        assert await share(rig, "prompt", person="bob") is None
    async with rig.running():
        assert await rig.refusal(invokes.Prompt, text="ls", person="bob") == "sh_not_for_guests"
    async with rig.running(**projects(rig, share=[])):
        assert await rig.refusal(invokes.Prompt, text="ls", person="bob") == "not_shared"
        assert not (await rig.invoke(invokes.Hello(epoch="e"))).workstation.shares


async def test_a_guest_gets_nothing_unasked_even_in_the_owners_full_session(rig):
    async with rig.running(**projects(rig)):
        await rig.configure(mode="full")
        await share(rig, "prompt", person="bob")
        raised = {"setup": Setup(mode="auto"), "person": "bob"}
        assert await rig.refusal(invokes.Configure, **raised) == "mode_not_for_guests"
        asked = await rig.asked(turn := await rig.prompt("touch x", person="bob"))
        assert await rig.decide(asked, "allow", person="bob") == "not_an_approver"
        assert await rig.decide(asked, "allow") is None
        assert (await rig.ended(turn)).outcome == "done"

        await share(rig, "prompt", "approve", person="bob")
        assert (await rig.turn("touch y", person="bob")).outcome == "done"


async def test_a_guest_fetches_no_credentials_and_nothing_that_a_rule_hides(rig):
    for name in (".env", "plans.txt", "README"):
        (rig.project / name).write_text("text")
    async with rig.running(**projects(rig, deny="read plans.txt")):
        await share(rig, "prompt", person="bob")
        refusals = [
            await rig.refusal(FetchPath, path=n, person="bob")
            for n in (".env", "plans.txt", "README")
        ]
    assert refusals == ["not_owner", "not_owner", None]


async def test_ending_a_share_stops_the_guests_turns_and_no_others(rig):
    async with rig.running(**projects(rig), mode="full"):
        await share(rig, "prompt", "approve", person="bob")
        turns = [await rig.prompt(text, person="bob") for text in ("sleep 300", "touch x")]
        owners = await rig.prompt("touch y")
        await until("the guest's command", rig.sleepers)
        await share(rig, person="bob")
        outcomes = [(await rig.ended(turn)).outcome for turn in (*turns, owners)]
        assert outcomes == ["stopped", "stopped", "done"]
        assert not rig.sleepers() and rig.read("x") is None


async def test_a_queued_turn_does_not_outlast_its_share(rig):
    async with rig.running(**projects(rig)):
        await share(rig, "prompt", person="bob", until=time.time() + 3600)
        blocking = await rig.asked(await rig.prompt("touch y"))
        queued = await rig.prompt("touch x", person="bob")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Share, "lasts", lambda share, now: False)
            await rig.decide(blocking, "deny")
            assert (await rig.ended(queued)).problem.code == "not_shared"


async def test_an_approval_rule_needs_distinct_named_people_even_in_full(rig):
    async with rig.running(**projects(rig, approvals=[PUSH], allow="$ touch *"), mode="full"):
        asked = await rig.asked(turn := await rig.prompt("true && touch pushed"))
        assert not asked.rule
        assert await rig.decide(asked, "always") == "needs_verdict"
        assert await rig.decide(asked, "allow") is None
        assert await rig.decide(asked, "allow") == "already_counted"
        assert await rig.decide(asked, "allow", person="dan") == "not_an_approver"
        assert (await rig.sees(events.ApprovalGiven)).given == (("ada",),)
        assert rig.read("pushed") is None
        await rig.decide(asked, "allow", person="carol")
        await rig.ended(turn)
        assert rig.events(events.RequestSettled)[0].by == "ada, carol" and rig.read("pushed") == ""


async def test_every_rule_that_matches_has_to_be_met_and_one_no_settles_it(rig):
    other = {"match": ["$ touch *"], "people": ["ada", "dan"], "requester_counts": False}
    async with rig.running(**projects(rig, approvals=[PUSH, other])):
        asked = await rig.asked(turn := await rig.prompt("touch pushed"))
        for person in ("ada", "bob"):
            await rig.decide(asked, "allow", person=person)
        assert (await rig.sees(events.ApprovalGiven, count=2)).given == (("ada", "bob"), ())
        await rig.decide(asked, "deny", person="carol")
        assert (await rig.ended(turn)).outcome == "failed" and rig.read("pushed") is None


async def test_projects_change_without_ending_a_turn_and_the_gateway_hears(host):
    asked = await host.asked(turn := await host.prompt("touch x"))
    await host.host.reload(HostSettings(projects={"blog": host.root}))
    assert (await host.sees(events.OfferChanged)).workstation.projects == ("blog",)
    await host.decide(asked, "allow")
    assert (await host.ended(turn)).outcome == "done"
    assert (await host.turn("ls")).problem.code == "unknown_project"


@pytest.mark.parametrize(
    ("command", "needs_owner"),
    [
        ("git push origin main", False),
        ("touch x || git push", True),
        ("git push > ~/.profile", True),
        ("X=touch; $X x", True),
    ],
)
async def test_a_rules_people_replace_the_owner_only_for_what_it_names(rig, command, needs_owner):
    async with rig.running(**projects(rig, approvals=[{"match": "$ git push", "people": "bob"}])):
        asked = await rig.asked(await rig.prompt(command))
    assert [quorum.among for quorum in asked.quorums] == [("bob",), ()][: 1 + needs_owner]


async def test_the_owners_always_does_not_cover_a_guest(rig):
    async with rig.running(**projects(rig)):
        await share(rig, "prompt", person="bob")
        await rig.decide(await rig.asked(await rig.prompt("touch x")), "always")
        assert (await rig.turn("touch x")).outcome == "done"
        assert not (await rig.asked(await rig.prompt("touch x", person="bob"))).rule


async def test_without_a_share_a_person_stops_only_their_own_turns(rig):
    async with rig.running(**projects(rig)):
        await share(rig, "prompt", person="bob", until=time.time() + 3600)
        owners, guests = await rig.prompt("touch x"), await rig.prompt("true", person="bob")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Share, "lasts", lambda share, now: False)
            assert await rig.stop(owners, person="bob") == "not_shared"
            assert await rig.stop(guests, "not yet arrived", person="bob") is None
        assert (await rig.ended(guests)).outcome == "stopped"


async def test_a_button_cannot_push_past_a_rule(rig):
    async with rig.running(**projects(rig, approvals=[{"match": "$ git push", "count": 2}])):
        await rig.configure()
        assert await rig.refusal(OpenPullRequest) == "push_restricted"
