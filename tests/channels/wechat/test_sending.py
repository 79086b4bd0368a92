import pytest

from cards.card import Card
from channels.protocol import Address, HeldError, UnavailableError, Upload
from tests.support.inlet import RecordingInlet, running

HINT = "Write anything"
REPORT = Upload("report.txt", "text/plain", b"fine")


@pytest.fixture
async def chat(wechat, inlet):
    await wechat.say("hello")
    return (await inlet.next()).address


async def exhaust(channel, chat, kind):
    """How many cards of a kind go out before one is held."""
    for count in range(20):
        try:
            await channel.send(chat, Card(kind, kind=kind), f"{kind}{count}")
        except HeldError:
            return count
    return None


async def test_notices_leave_room_for_an_approval_and_the_result(wechat, channel, chat):
    assert await exhaust(channel, chat, "notice") == 3
    await channel.send(chat, Card("May I?", kind="request"), "key")
    assert await exhaust(channel, chat, "result") == 6
    assert [n for n, shown in enumerate(wechat.shown, 1) if HINT not in shown.text] == [1, 2, 4]


async def test_writing_again_brings_a_new_allowance(wechat, channel, inlet, chat):
    assert await exhaust(channel, chat, "result") == 10
    await wechat.say("more")
    await inlet.next()
    assert await exhaust(channel, chat, "result") == 10


async def test_a_redelivered_message_brings_none(wechat, channel, inlet, chat):
    await exhaust(channel, chat, "notice")
    await wechat.redeliver()
    await inlet.next()
    assert await exhaust(channel, chat, "notice") == 0


async def test_a_held_file_is_announced_once_and_leaves_room_for_the_result(wechat, channel, chat):
    for number in range(4):
        await channel.send_file(chat, REPORT, f"key{number}")
    for _ in range(2):
        with pytest.raises(HeldError):
            await channel.send_file(chat, REPORT, "held")
    assert len(wechat.showing(HINT)) == 1
    assert await exhaust(channel, chat, "result") == 5


async def test_the_budget_and_the_context_token_outlast_a_restart(wechat, tmp_path):
    inlet, before, after = RecordingInlet(), wechat.channel(tmp_path), wechat.channel(tmp_path)
    async with running(before, inlet):
        chat = (await wechat.say("hello")).address
        await inlet.next()
        await exhaust(before, chat, "notice")
    inlet.reports.clear()
    async with running(after, inlet):
        await inlet.healthy()
        assert await exhaust(after, chat, "notice") == 0
        assert await exhaust(after, chat, "result") == 7
    assert len(inlet.events) == 1


async def test_a_card_is_held_when_wechat_allows_less_than_usual(wechat, channel, chat):
    wechat.allowance[chat.chat] = 3
    assert await exhaust(channel, chat, "result") == 3


async def test_a_card_is_held_a_day_after_the_last_message(wechat, channel, chat):
    wechat.let_a_day_pass()
    assert await exhaust(channel, chat, "result") == 0


async def test_a_card_is_held_for_someone_who_never_wrote(wechat, channel, inlet):
    assert await exhaust(channel, Address(wechat.other_user), "result") == 0


async def test_an_outage_spends_none_of_the_budget(wechat, channel, chat):
    wechat.down = True
    with pytest.raises(UnavailableError):
        await channel.send(chat, Card("late"), "key")
    wechat.down = False
    assert await exhaust(channel, chat, "result") == 10


async def test_a_send_before_the_start_is_to_be_tried_again(wechat, channel):
    with pytest.raises(UnavailableError):
        await channel.send(Address(wechat.user), Card("early"), "key")


@pytest.mark.parametrize("allowed", [5, 6])
async def test_an_account_that_is_cut_off_early_gets_its_approval_and_is_told(
    wechat, channel, inlet, allowed
):
    wechat.sends_allowed = allowed
    await wechat.say("hello")
    chat = (await inlet.next()).address
    await exhaust(channel, chat, "notice")
    await channel.send(chat, Card("May I?", kind="request"), "key")
    assert await exhaust(channel, chat, "result") == allowed - 4
    assert HINT in wechat.shown[-1].text


async def test_typing_is_repeated_on_one_ticket(wechat, channel, chat):
    for _ in range(3):
        await channel.acknowledge(chat, "")
    assert (len(wechat.receipts), wechat.tickets_given) == (3, 1)
