import time

from host_agent.api.invokes import Prompt


async def test_what_a_platform_repeats_from_before_a_restore_is_not_obeyed(office, chat, host):
    before = time.time()
    await office.return_from_backup()
    await office.online(1)

    await chat.say("/sh make deploy", sent_at=before)
    await chat.sees("Send it again")
    await chat.say("deploy it", sent_at=before)
    held = await chat.button("Run now")
    assert not host.orders

    await chat.press(held, "Run now")
    assert (await host.gets(Prompt)).text == "deploy it"
