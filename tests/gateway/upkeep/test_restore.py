import time

import pytest

from channels.protocol import Sender
from gateway.model import Person
from gateway.service import make_restored_safe
from gateway.settings import PersonSettings
from gateway.store import tables
from gateway.upkeep import restore
from host_agent.api.invokes import Prompt
from host_agent.api.values import Share
from tests.support.memory_channel import BOB


async def restored(office, since=None):
    """Returns the code that the restore prints."""
    await office.store.run(tables.hosts.change, local=False)
    await office.stop()
    async with office.opener() as opener:
        code = await make_restored_safe(office.folder / office.machine, opener, since)
    await office.start()
    return code


async def test_what_a_platform_repeats_from_before_a_restore_is_not_obeyed(office, chat, host):
    before = time.time()
    await restored(office)
    await chat.press(await chat.button("Keep all 3"), "Keep all 3")
    await office.online(1)
    await chat.say("/sh make deploy", sent_at=before)
    await chat.sees("Send it again")
    await chat.say("deploy it", sent_at=before)
    held = await chat.button("Run now")
    assert not host.orders
    await chat.press(held, "Run now")
    assert (await host.gets(Prompt)).text == "deploy it"


async def test_a_workstation_gets_nothing_until_it_is_kept(office, chat, host):
    await restored(office)
    await chat.say("deploy it")
    await chat.sees("gets nothing until an admin keeps it")
    assert not host.orders
    await chat.press(await chat.button("Keep laptop"), "Keep laptop")
    await chat.press(await chat.button("Run now"), "Run now")
    assert (await host.gets(Prompt)).text == "deploy it"


async def test_people_can_do_nothing_until_they_are_kept(office, chat):
    await restored(office)
    card = await chat.button("Keep bob")
    await chat.say("/pair", BOB)
    await chat.sees("an admin has to confirm your access")
    await chat.press(card, "Keep bob", BOB)
    await office.stop()
    await office.start()
    await office.stored(tables.people, 2, tables.people.c.standing == "unconfirmed")
    await office.stored(tables.invites, 0)

    await chat.press(card, "Remove vic")
    await chat.press(card, "Revoke laptop")
    await chat.press(card, "Keep bob")
    await chat.sees("Everyone is either kept or removed")
    await chat.say("/pair", BOB)
    await chat.sees("orcalink pair")
    await office.stored(tables.hosts, 1, tables.hosts.c.standing == "revoked")
    await office.stored(tables.people, 1, tables.people.c.standing == "removed")


async def test_of_several_admins_only_the_one_with_the_code_is_trusted(office, chat):
    office.people["bob"] = PersonSettings(role="admin", accounts=["chat:2"])
    code = await restored(office)
    await chat.say("/confirm WRONG", BOB)
    await chat.sees("the restore printed")
    await office.stored(tables.people, 3, tables.people.c.standing == "unconfirmed")
    await chat.say(f"！Confirm {code.lower()}")
    assert (await chat.button("Keep bob")).to.chat == "1"
    await chat.say(f"/confirm {code}", BOB)
    await office.stored(tables.people, 2, tables.people.c.standing == "unconfirmed")


@pytest.mark.parametrize("database", ["sqlite"])
async def test_what_the_replaced_store_had_revoked_is_not_even_offered(office, chat, host):
    [laptop] = await office.store.run(tables.hosts.find)
    bob = await office.store.run(tables.people.one, "bob")
    later = [
        Person(
            "vic", "viewer", configured=office.people["vic"].model_dump_json(), standing="removed"
        )
    ]
    later.append(Person("bob", "viewer", configured=bob.configured))
    await restored(office, restore.Revocations(later, [laptop.id]))
    card = await chat.button("Keep bob")
    assert "bob · viewer" in card.text and list(card.buttons) == ["Keep bob", "Remove bob"]


async def test_nothing_reaches_someone_before_they_are_kept(office, chat, host):
    await office.share(Share(project="shop", person="bob", rights=("prompt",)))
    prompt = await office.running(sender=BOB)
    office.people["bob"] = PersonSettings(role="admin", accounts=["chat:2"])
    await chat.say(f"/confirm {await restored(office)}")
    await chat.press(await chat.button("Keep laptop"), "Keep laptop")
    await office.online(1)
    await host.answer(prompt, "For bob.")
    await office.stored(tables.desired_cards, 1, tables.desired_cards.c.id.startswith("result:"))
    await chat.say("/join", Sender("9", "Eve"))
    await chat.say("/people role ada member")  # which would leave no admin who can act
    await office.settled()
    assert [each.to.chat for each in chat.showing("asks for access")] == ["1"]
    assert not chat.showing("For bob.") and not chat.showing("is now member")

    await chat.press(await chat.button("Keep bob"), "Keep bob")
    assert (await chat.sees("For bob.")).to.chat == "2"
