"""What an organisation's content audit and monthly quota do to a bot."""

from dataclasses import replace

import pytest

from cards.card import Button, Card
from cards.tree import Code, plain
from channels.feishu import KIND
from channels.feishu.settings import FeishuSettings
from channels.protocol import QuotaError, Surroundings, UnavailableError
from orcalink.settings.tables import ChannelChoice
from orcalink.setup.checks import check_channel
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.feishu_rules import RefusalError

APPROVAL = Card(
    "Run it?",
    (Code("git commit --author 'Ada <ada@example.com>' # 13800138000", "sh"),),
    buttons=((Button("Allow", "13800138000"),),),
    kind="request",
)


async def test_an_address_is_masked_only_if_the_audit_refuses_it(platform, channel, chat):
    await channel.send(chat, APPROVAL, "before")
    platform.audits = [platform.EMAIL]
    await channel.send(chat, APPROVAL, "after")
    before, after = platform.shown
    assert "ada@example.com" in before.text and "audit" not in before.text
    assert "<ada[at]example.com>' # 13800138000" in after.text and "content audit" in after.text
    assert after.buttons == {"Allow": "13800138000"}


async def test_so_is_a_phone_number(platform, channel, chat):
    platform.audits = [platform.EMAIL, platform.PHONE]
    await channel.send(chat, APPROVAL, "key")
    (shown,) = platform.shown
    assert "# 138****8000" in shown.text and shown.buttons == {"Allow": "13800138000"}


@pytest.mark.parametrize("tone", ["working", "attention"], ids=["streamed", "edited"])
async def test_progress_goes_on_past_an_address(platform, channel, chat, tone):
    platform.audits = [platform.EMAIL]
    card = Card("Working", (plain("reading"),), kind="progress", tone=tone)
    message = await channel.send(chat, card, "key")
    for text in ("by ada@example.com", "by bo@example.com"):
        await channel.edit(chat, message, replace(card, body=(plain(text),)))
        assert text.replace("@", "[at]") in platform.shown[0].text
    assert platform.audited == 1


async def test_a_spent_quota_is_named_and_not_tried_again_soon(platform, channel, chat, tmp_path):
    platform.quota_spent = True
    with pytest.raises(QuotaError, match="this month's Feishu API calls") as spent:
        await channel.send(chat, APPROVAL, "key")
    assert spent.value.seconds >= 600
    choice = ChannelChoice("feishu", KIND, FeishuSettings(**platform.settings()))
    (finding,) = await check_channel(choice, Surroundings("feishu", tmp_path, (), print))
    assert (finding.level, finding.text) == ("fail", str(spent.value))


async def test_messages_still_arrive_after_a_restart_without_quota(platform, tmp_path):
    inlet = RecordingInlet()
    async with running(platform.channel(tmp_path), inlet):
        await inlet.healthy()
    platform.quota_spent, inlet.reports = True, []
    async with running(platform.channel(tmp_path), inlet):
        await inlet.healthy()
        await platform.say("/stop")
        assert (await inlet.next()).text == "/stop"


async def test_an_internal_error_of_cardkit_is_tried_again(platform, channel, chat):
    card = Card("Working", (plain("reading"),), kind="progress", tone="working")
    message = await channel.send(chat, card, "key")
    platform.faults.append(RefusalError(300308, "Server Internal Error"))
    with pytest.raises(UnavailableError):
        await channel.edit(chat, message, replace(card, body=(plain("writing"),)))
