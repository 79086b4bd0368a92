import json
import re

import pytest

from channels.protocol import Sender
from gateway.settings import PersonSettings
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Prompt, Stop
from host_agent.api.sharing import SetShare
from host_agent.api.values import Share
from tests.support.memory_channel import BOB, MemoryChannel
from tests.support.scripted_host import ScriptedHost

EVE = Sender("9", "Bob")


async def test_a_stranger_asks_once_and_an_admin_lets_them_in_under_a_new_name(office, chat):
    await chat.say("hello", EVE)
    offer = await chat.button("Ask for access")
    for _ in range(2):
        await chat.press(offer, "Ask for access", EVE)
    await chat.sees("already asked today")
    [access_request] = chat.showing("Someone asks for access")
    assert access_request.to.chat == "1" and "chat:9" in access_request.text

    await chat.press(access_request, "Member", BOB)
    await chat.sees("Your role does not allow")
    await chat.press(access_request, "Member")
    assert (await chat.sees("You are in, as bob2")).to.chat == "9"
    assert not (await chat.sees("ada added bob2 as member")).buttons
    await office.restart()
    await chat.say("/status", EVE)
    await chat.sees("Nothing is running")


async def test_many_strangers_cannot_flood_an_admin(office, chat):
    for number in range(100, 130):
        await chat.say("/join", Sender(str(number)))
    await office.settled()
    assert len(chat.showing("Someone asks for access")) == 20


async def test_a_linked_account_goes_on_in_the_same_session(office, chat, host):
    office.other_channels["phone"] = phone = MemoryChannel()
    await office.restart()
    prompt = await office.running("begun here")
    await chat.say("/link", group="team")
    card = await chat.sees("!link")
    line = re.search(r"!link \w+", card.text)[0]
    assert card.to.chat == "1"

    await phone.say(line.lower(), Sender("77"))
    await chat.sees("phone:77 is now one of ada's accounts")
    await phone.say("go on", Sender("77"))
    following = await host.gets(Prompt)
    assert (following.session, following.actor.person) == (prompt.session, "ada")
    await phone.say(line, Sender("78"))
    await phone.sees("wrong, used or expired")


@pytest.mark.parametrize("fault", ["late", "group"])
async def test_a_link_code_is_useless_late_or_once_a_group_has_seen_it(office, chat, fault):
    code = await office.gateway.link_code("ada")
    office.ahead = 601 * (fault == "late")
    await chat.say(f"/link {code}", EVE, group="team" * (fault == "group"))
    await chat.say(f"/link {code}", EVE)
    assert await office.gateway.accounts_of("ada") == ["chat:1"]


async def test_an_admin_cannot_become_someone_else_or_leave_no_admin(chat):
    await chat.say("/people add Bob chat:9")
    await chat.sees("cannot be given out")
    await chat.say("/people add eve chat:2")
    await chat.sees("already belongs to bob")
    await chat.say("/people role ada member")
    await chat.sees("would leave no admin")


async def test_removal_ends_a_persons_turns_shares_buttons_and_workstations(
    office, chat, host, tmp_path
):
    await (tower := ScriptedHost(tmp_path / "tower", "tower")).pair(
        await office.gateway.invite("bob")
    )
    await office.store.run(tables.hosts.change, local=False)
    await office.share(Share(project="shop", person="bob", rights=["prompt", "approve"]))
    await chat.say("/host laptop", BOB)
    prompt = await office.asking(sender=BOB)
    card = await chat.button("Allow")

    await chat.say("/people remove BOB")
    await chat.press(await chat.button("Remove"), "Remove")
    await chat.press(card, "Allow", BOB)
    await chat.sees("Your id is chat:2")
    assert (await host.gets(Stop)).turns == (prompt.key,)
    assert (await host.gets(SetShare)).share.rights == ()
    assert (await office.store.run(tables.hosts.one, tower.identity.peer.id)).revoked


async def test_a_change_in_chat_lasts_until_the_settings_entry_is_edited(office, chat):
    async def role_after_restart():
        await office.restart()
        return (await office.store.run(tables.people.one, "bob")).role

    await chat.say("/people role bob viewer")
    assert await role_after_restart() == "viewer"
    office.people["bob"] = PersonSettings(role="admin", accounts=["chat:22"])
    assert await role_after_restart() == "admin"
    assert await office.gateway.accounts_of("bob") == ["chat:22"]


async def test_the_audit_shows_contents_only_to_those_they_belong_to(office, chat, host):
    office.people["vic"] = PersonSettings(role="admin", accounts=["chat:3"])
    await office.restart()
    prompt = await office.asking(text="secret plan")
    await chat.press(await chat.button("Allow"), "Allow")
    calls = [events.ToolCalled(call=call, tool="Bash", summary="make test") for call in "12"]
    ends = [events.ToolFinished(call=call, ok=call == "1") for call in "12"]
    await host.write(
        prompt, events.RequestSettled(request="r1", settlement="allowed", by="ada"), *calls, *ends
    )
    await chat.say("/file notes.txt")
    await office.stored(tables.audit, 6)

    async def export(sender):
        await chat.say("/audit export", sender)
        await office.settled()
        files = [s for s in chat.shown.values() if s.upload and s.to.chat == sender.id]
        return [json.loads(line) for file in files for line in file.text.splitlines()]

    own, admins = await export(Sender("1")), await export(Sender("3"))
    assert {entry["action"] for entry in own} == {
        "paired",
        "asked",
        "approved",
        "ran",
        "tried",
        "viewed",
    }
    asked = {
        "person": "ada",
        "host": "laptop",
        "project": "shop",
        "where": "chat 1",
        "detail": "secret plan",
    }
    assert asked.items() <= own[1].items()
    assert [e["action"] for e in admins[:6]] == [e["action"] for e in own]
    assert not any(entry["detail"] or entry["project"] for entry in admins[:6])
    assert await export(BOB) == []
