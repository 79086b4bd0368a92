import re

import pytest

from gateway.sessions import modes
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Configure, Decide, Prompt
from host_agent.api.permissions import ListRules, RemoveRules, RuleList
from host_agent.api.values import MODES, Action, Problem, Share
from tests.support.memory_channel import ADA, BOB, MemoryChannel

FOR_PROJECT = "Always for this project"
RULES = RuleList(project=["$ npm test *", "trust claude"], session=["net a.io"], deny=["read .env"])
BOB_APPROVES = Share(project="shop", person="bob", rights=["prompt", "approve"])


async def offers(office, *shares, **changes):
    office.host.offer = office.host.offer.model_copy(update=changes)
    await office.share(*shares)


def connects(target):
    action = Action(kind="network", tool="sandbox", target=target)
    return events.ApprovalAsked(request=target, action=action, rule=f"net {target}", seconds=60)


def code_on(sent):
    return re.search(r"code (\w{5})", sent.text)[1]


async def test_the_owner_can_keep_an_always_for_the_project(office, chat, host):
    await offers(office, keeps_rules=True)
    prompt = await office.asking()
    card = await chat.button(FOR_PROJECT)
    assert [button.label for button in card.card.buttons[0]] == ["Allow", "Always", "Deny"]
    await chat.press(card, FOR_PROJECT)
    assert (await host.gets(Decide)).for_project
    labels = [("Always for this project.", True), ("本项目始终允许。", True)]
    for words, kept in [("always", False), ("project", True), *labels]:
        await chat.say(f"/approve {code_on(card)} {words}")
        order = await host.gets(Decide)
        assert (order.verdict, order.for_project) == ("always", kept)
    settled = events.RequestSettled(request="r1", settlement="always", by="ada", for_project=True)
    await host.write(prompt, settled)
    assert "in this project: make *" in (await chat.sees("Allowed for this project by ada")).text


async def test_a_released_host_is_not_asked_to_keep_a_rule(office, chat, host):
    await office.asking()
    card = await chat.button("Always")
    assert FOR_PROJECT not in card.buttons
    await chat.say(f"/approve {code_on(card)} project")
    await chat.sees("needs an update")
    assert not host.got(Decide)


async def test_a_guest_cannot_keep_a_rule(office, chat, host):
    await offers(office, BOB_APPROVES, keeps_rules=True)
    await office.asking(sender=BOB)
    card = await chat.button("Always")
    assert FOR_PROJECT not in card.buttons
    await chat.say(f"/approve {code_on(card)} project", BOB)
    await chat.sees("Only ada can")
    assert not host.got(Decide)


@pytest.mark.parametrize(
    ("target", "title"),
    [
        ("example.com:443", "Connect to example.com?"),
        ("localhost:5432", "Connect to port 5432 on the workstation (localhost:5432)?"),
        ("example.com:22", "Connect to example.com:22?"),
        (f"bank.com.{'a' * 60}.evil.io:443", "aaa.evil.io?"),
    ],
)
async def test_a_connection_is_named_plainly(office, chat, host, target, title):
    await offers(office, keeps_rules=True)
    await host.write(await office.running(), connects(target))
    card = await chat.sees(title)
    assert f"net {target}" in card.text and set(card.buttons) == {"Allow", FOR_PROJECT, "Deny"}
    await chat.say(f"/approve {code_on(card)} always")
    assert (await host.gets(Decide)).for_project


async def test_several_hosts_are_kept_with_one_tap(office, chat, host):
    await offers(office, keeps_rules=True)
    await host.write(await office.running(), connects("a.io:443"), connects("b.io:443"))
    await chat.press(await chat.button("Allow all"), FOR_PROJECT)
    await office.settled()
    assert [order.for_project for order in host.got(Decide)] == [True, True]


async def test_a_command_that_leaves_the_sandbox_says_so(office, chat, host):
    action = Action(kind="command", tool="Bash", detail="docker ps")
    why = Problem(code="asks_outside_unheard_of", detail="Docker")
    asked = events.ApprovalAsked(request="r", action=action, seconds=60, reasons=[why])
    await host.write(await office.running(), asked)
    card = await chat.sees("Run this outside the sandbox?")
    assert all(part in card.text for part in ("docker ps", "Docker", "unconfined"))


async def test_rules_are_listed_and_removed_by_button_number_or_text(chat, host):
    host.replies[ListRules] = RULES
    await chat.say("/permissions")
    card = await chat.button("Remove 3")
    assert "deny read .env" in card.text and "Hooks, servers" in card.text
    await chat.press(card, "Remove 1")
    for typed in ("Remove ３", "delete $ make *", "删除 all"):
        await chat.say(f"/permissions {typed}")
    removed = [(await host.gets(RemoveRules)).rule for _ in range(4)]
    assert removed == ["$ npm test *", "net a.io", "$ make *", None]
    await chat.say("/permissions remove 4")
    await chat.sees("has no rule 4")


async def test_without_buttons_a_number_removes_a_rule(office, host):
    await office.restart(chat := MemoryChannel(buttons=False, edits=False, deletes=False))
    host.replies[ListRules] = RULES
    await chat.say("/permissions")
    await chat.sees("Remove 3")
    await office.settled()
    await chat.say("3")
    assert (await host.gets(RemoveRules)).rule == "net a.io"


async def picks(office, mode, sender=ADA, **where):
    await office.chat.say(f"/mode {mode}", sender, **where)
    await office.host.gets(Configure)
    await office.settled()


async def next_mode(office, sender=ADA, begin="/new"):
    await office.chat.say(begin, sender)
    await office.chat.say("work", sender)
    return (await office.host.gets(Prompt)).setup.mode


async def test_a_picked_mode_is_remembered_for_its_project(office, chat):
    await picks(office, "auto")
    await chat.sees("start in this mode too")
    assert await next_mode(office) == "auto"
    assert await next_mode(office, begin="/project Blog") is None
    assert await next_mode(office, begin="/project shop") == "auto"


@pytest.mark.parametrize("mode", ["plan", "full"])
async def test_plan_and_full_are_for_one_session(office, chat, mode):
    await offers(office, modes=MODES)
    await picks(office, "auto")
    await picks(office, mode)
    await chat.sees("for this session only")
    assert await next_mode(office) == "auto"


@pytest.mark.parametrize("change", [{"mode": "plan"}, {"modes": ("plan", "ask")}])
async def test_the_settings_file_has_the_later_word(office, change):
    await picks(office, "auto")
    await offers(office, **change)
    assert await next_mode(office) is None


async def test_a_guests_pick_is_their_own_and_ends_with_their_right(office):
    await office.share(BOB_APPROVES)
    await office.running(group="team", thread="t")
    await picks(office, "auto", BOB, group="team", thread="t")
    await picks(office, "auto", BOB)
    assert await next_mode(office) is None
    assert await next_mode(office, BOB) == "auto"
    await office.share(BOB_APPROVES.model_copy(update={"rights": ("prompt",)}))
    assert await next_mode(office, BOB) is None


async def test_a_backup_brings_back_no_pick(office):

    await picks(office, "auto")
    [session] = await office.store.run(tables.sessions.find)
    assert await office.store.run(modes.remembered, session) == "auto"
    await office.return_from_backup()
    assert await office.store.run(modes.remembered, session) is None


async def test_the_picker_explains_confined(office, chat):
    await offers(office, modes=MODES)
    await chat.say("/mode")
    assert "confined edits and runs anything inside a sandbox" in (await chat.button("full")).text


async def test_opening_a_file_to_the_sandbox_lasts_like_a_connection(office, chat, host):
    await offers(office, keeps_rules=True)
    action = Action(kind="read", tool="request_access", target="/shop/.env")
    asked = events.ApprovalAsked(request="r", action=action, rule="sandbox read .env", seconds=60)
    await host.write(await office.running(), asked)
    card = await chat.sees("Let commands in the sandbox read this?")
    assert "lasts for this session" in card.text and "Always" not in card.buttons
