import re
from pathlib import Path

import pytest

from channels.protocol import Sender
from gateway.settings import PersonSettings
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Decide, Prompt, Stop
from host_agent.api.sharing import SetShare
from host_agent.api.values import Action, Quorum, Share
from relay.errors import LinkError
from tests.support.memory_channel import ADA, BOB, MemoryChannel
from tests.support.scripted_host import ScriptedHost

BOB_PROMPTS = Share(project="Blog", person="bob", rights=["prompt"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/share bob", {"person": "bob", "project": "shop", "rights": ("prompt",), "until": None}),
        (
            "/share @Bob blog APPROVE, prompt for ２h",
            {"project": "Blog", "rights": ("approve", "prompt"), "until": 1e9 + 7200},
        ),
        ("/share here", {"person": "", "chat": "chat team"}),
    ],
)
async def test_a_share_is_read_as_people_write_it(office, chat, host, line, expected):
    office.store.clock = lambda: 1e9
    await chat.say(line, group="team")
    assert expected.items() <= dict((await host.gets(SetShare)).share).items()
    await chat.sees("Shared: ")


@pytest.mark.parametrize(
    ("lines", "rights", "seconds"),
    [
        (["/share bob", "/share bob approve"], ("approve", "prompt"), None),
        (["/share bob 1h 30 min", "/share bob approve"], ("approve", "prompt"), 5400),
        (["/share bob prompt approve", "/share bob 2h"], ("approve", "prompt"), 7200),
        (["/share bob prompt and approve", "/share bob approve off"], ("prompt",), None),
        (["/share bob approve", "/share bob prompt 2h", "/share bob"], ("approve",), None),
    ],
)
async def test_a_share_keeps_what_a_later_line_does_not_name(
    office, chat, host, lines, rights, seconds
):
    office.store.clock = lambda: 1e9
    await office.host_leaves()
    for line in lines:
        await chat.say(line)
    host.connect()
    await office.settled()
    share = host.orders[-1].share
    assert (share.rights, share.until) == (rights, seconds and 1e9 + seconds)


async def test_a_share_that_is_not_understood_shares_nothing(chat, host):
    await chat.say("/share bob 2weeks")
    await chat.sees("Nothing was shared")
    assert not host.orders


async def test_a_guests_approval_goes_to_the_owner_and_every_copy_follows(office, chat, host):
    await office.share(BOB_PROMPTS)
    prompt = await office.asking(sender=BOB)
    assert prompt.setup.project == "Blog"
    owners, guests = await chat.button("Allow"), await chat.sees("Waiting for ada")
    assert owners.to.chat == "1" and "bob's agent asks" in owners.text
    assert not [
        sent for sent in chat.shown.values() if "Allow" in sent.buttons and sent.to.chat == "2"
    ]
    await chat.say(f"/approve {re.search(r'code (.{5})', guests.text)[1]}", BOB)
    await chat.sees("not yours to decide")

    await chat.press(owners, "Allow")
    assert (await host.gets(Decide)).actor.person == "ada"
    await host.write(prompt, events.RequestSettled(request="r1", settlement="allowed", by="ada"))
    await chat.sees("Allowed by ada")
    await office.settled()
    assert {sent.to.chat for sent in chat.showing("Allowed by ada")} == {"1", "2"}


async def test_a_group_share_does_not_follow_a_person_home(office, chat, host):
    await office.share(Share(project="shop", chat="chat team", rights=["prompt"]))
    await chat.say("hello", BOB, group="team")
    assert (await host.gets(Prompt)).actor.chat == "chat team"
    await chat.say("/sessions 1", BOB)
    await chat.say("hello again", BOB)
    await chat.sees("no longer shares")
    assert len(host.orders) == 1


async def test_ending_a_share_holds_at_once_though_the_workstation_is_offline(office, chat, host):
    await office.share(BOB_PROMPTS)
    await office.running(sender=BOB)
    await office.host_leaves()
    await chat.say("/share")
    await chat.press(await chat.button("End 1"), "End 1")
    await chat.say("more", BOB)
    await chat.sees("ada no longer shares this session's project")


async def test_a_two_person_card_counts_and_is_followed_up_where_it_cannot_change(
    office, chat, host
):
    office.other_channels["phone"] = phone = MemoryChannel(
        buttons=False, edits=False, deletes=False
    )
    office.people["carol"] = PersonSettings(accounts=["phone:5"])
    await office.restart()
    prompt = await office.running()
    quorum = Quorum(count=2, among=["ada", "bob", "carol"])
    action = Action(kind="command", tool="Bash", detail="git push")
    await host.write(
        prompt, events.ApprovalAsked(request="r", action=action, seconds=60, quorums=[quorum])
    )
    await phone.sees("0 of 2")
    await host.write(prompt, events.ApprovalGiven(request="r", given=[["bob"]]))
    await phone.sees("1 of 2 · ✓ bob · Waiting for ada, carol")
    await host.write(prompt, events.RequestReminded(request="r", seconds=30))
    await phone.sees("still waiting")
    await office.settled()
    assert {sent.to.chat for sent in chat.showing("1 of 2")} == {"1", "2"}
    assert [sent.to.chat for sent in chat.showing("still waiting")] == ["1"]


async def test_workstations_are_picked_renamed_remembered_and_revoked(office, chat, tmp_path):
    await chat.say("/pair")
    tower = ScriptedHost(tmp_path / "tower")
    await tower.pair(await office.invite_in(chat))
    tower.connect()
    await office.online(2)
    await chat.say("/host rename laptop-2 Tower")
    await chat.say("/host")
    await chat.press(await chat.sees("Tower (online) · 0 of 4 busy · claude, shell"), "Tower")
    await chat.say("/project blog")
    await chat.say("elsewhere", thread="new")
    assert (await tower.gets(Prompt)).setup.project == "Blog"

    await chat.say("/host revoke tower")
    await chat.press(await chat.button("Revoke"), "Revoke")
    await chat.sees("Tower was revoked")
    with pytest.raises(LinkError, match=r"(?i)revoked"):
        await tower.running
    await chat.say("/host revoke laptop")
    await chat.sees("runs inside the gateway")


async def test_an_admin_sees_the_fleet_without_its_contents(office, chat):
    await chat.say("/people role bob admin")
    await office.asking(text="secret plan")
    await chat.say("/status", BOB)
    card = await chat.sees("laptop (online) · ada · 1 of 4 busy")
    assert "secret" not in card.text and "make test" not in card.text


def documented():
    """The cells of the manual's table of who may do what."""
    page = (Path(__file__).parents[3] / "docs/operate/people.md").read_text()
    table = page.partition("## Who may do what")[2].partition("\n## ")[0]
    head, _, *lines = [row.strip("|").split("|") for row in table.splitlines() if row[:1] == "|"]
    return [
        (line[1].strip(" `"), dict(zip(map(str.strip, head[2:]), line[2:], strict=True)))
        for line in lines
    ]


@pytest.mark.parametrize(("line", "cells"), documented(), ids=[line for line, _ in documented()])
async def test_the_table_of_who_may_do_what_is_true(office, chat, line, cells):
    roles = {"Viewer": "viewer", "Admin": "admin", "Owner": "member"}
    names = {"Owner": "ada"} | {who: f"p{n}" for n, who in enumerate(cells) if who != "Owner"}
    office.people = {
        name: PersonSettings(
            role=roles.get(who, "member"), accounts=[f"chat:{ADA.id if name == 'ada' else name}"]
        )
        for who, name in names.items()
    }
    await office.restart()
    await office.store.run(tables.hosts.change, local=False)
    rights = {"May prompt": "prompt", "May approve": "approve"}
    await office.share(
        *(Share(project="shop", person=names[who], rights=[r]) for who, r in rights.items())
    )
    refusals = "role does not allow|Ask them to|Only the workstation's owner|not yours|names no one"
    refusals += "|has been asked to decide"

    thread = {"group": "team", "thread": "t"}
    await office.asking(**thread)
    code = re.search(r"code (\w+)", (await chat.button("Allow")).text)[1]

    for who, cell in cells.items():
        before = set(chat.shown)
        sender = ADA if who == "Owner" else Sender(names[who])
        await chat.say(line.replace("CODE", code), sender, **thread)
        await office.settled()
        replies = " ".join(sent.text for key, sent in chat.shown.items() if key not in before)
        assert bool(re.search(refusals, replies)) == ("yes" not in cell), (who, replies)


async def test_a_session_taken_to_a_direct_chat_leaves_its_group(office, chat):
    await office.running(group="team", thread="t")
    await chat.say("/sessions 1")
    await office.asking("private command", text="private prompt")
    await chat.say("/status", BOB, group="team", thread="t")
    await chat.sees("Nothing is running")
    assert all(sent.to.chat == "1" for sent in chat.showing("private"))


async def test_nothing_of_a_share_ended_offline_reaches_the_workstation(office, chat, host):
    await office.share(BOB_PROMPTS)
    await office.host_leaves()
    await chat.say("waiting prompt", BOB)
    for line in ("/share vic", "/share vic off", "/share bob blog off"):
        await chat.say(line)
    host.connect()
    await office.stored(tables.outbox, 0)
    assert not host.got(Prompt)
    assert [order.share.rights for order in host.got(SetShare)] == [(), ()]


async def test_a_turn_can_be_stopped_after_its_share_has_run_out(office, chat, host):
    await office.share(BOB_PROMPTS)
    prompt = await office.running(sender=BOB)
    await office.share()
    await chat.say("/stop", BOB)
    await chat.say("/status")
    await chat.press(await chat.button("Stop: work"), "Stop: work")
    stops = [await host.gets(Stop) for _ in range(2)]
    assert {(stop.actor.person, stop.turns) for stop in stops} == {
        (who, (prompt.key,)) for who in ("ada", "bob")
    }


async def test_the_yes_of_someone_removed_counts_for_nothing(office, chat, host):
    prompt = await office.running()
    action, quorum = Action(kind="command", tool="Bash"), Quorum(count=2, among=["Ada", "Bob"])
    asked = events.ApprovalAsked(request="r", action=action, seconds=60, quorums=[quorum])
    await host.write(prompt, asked, events.ApprovalGiven(request="r", given=[["bob"]]))
    assert (await chat.sees("✓ bob")).card.status == "1 of 2 · ✓ bob · Waiting for Ada"
    await chat.say("/people remove bob")
    await chat.press(await chat.button("Remove"), "Remove")
    assert (await host.gets(Decide)).verdict == "deny"
