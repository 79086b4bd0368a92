"""Each channel's own check, and the QR registrations, against the stand-ins."""

import asyncio
import json
import re
import socket

import pytest
from yarl import URL

from channels.protocol import ChannelError, Surroundings
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from orcalink.setup.checks import check_channel
from tests.support.platforms.base import platforms
from tests.support.platforms.feishu import Feishu
from tests.support.platforms.slack import MANIFEST, Slack
from tests.support.platforms.web import Web
from tests.support.platforms.wechat import WeChat
from tests.support.waiting import until

REMOTE = [platform for platform in platforms() if "servers" not in platform.lacks]


def choice(platform, folder, **changes):
    table = {platform.kind: platform.settings() | changes}
    return tables.channels(SettingsFile(folder / "x.toml", {"channels": table}, {}))[platform.kind]


async def said(platform, folder, level, **changes):
    around = Surroundings(platform.kind, folder, (), print)
    findings = await check_channel(choice(platform, folder, **changes), around)
    return "\n".join(finding.text for finding in findings if finding.level == level)


@pytest.mark.parametrize("kind", REMOTE, ids=lambda kind: kind.kind)
async def test_good_secrets_pass_and_each_wrong_one_fails_without_being_shown(kind, tmp_path):
    async with kind() as platform:
        assert await said(platform, tmp_path, "ok")
        assert not await said(platform, tmp_path, "fail")
        assert platform.refusals == []
        secrets = {k: v for k, v in platform.settings().items() if "token" in k or "secret" in k}
        assert secrets
        for key, secret in secrets.items():
            failure = await said(platform, tmp_path, "fail", **{key: f"{secret}x"})
            assert re.search("token|secret|QR code", failure)
            assert secret not in failure


@pytest.mark.parametrize("kind", REMOTE, ids=lambda kind: kind.kind)
async def test_an_outage_is_a_failure(kind, tmp_path):
    async with kind() as platform:
        platform.down = True
        assert await said(platform, tmp_path, "fail")


async def test_slack_names_the_scopes_that_its_manifest_link_asks_for(tmp_path):
    async with Slack() as slack:
        link = re.search(r"https://\S+", choice(slack, tmp_path).kind.setup.steps)[0]
        assert json.loads(URL(link).query["manifest_json"]) == MANIFEST
        slack.scopes.remove("files:write")
        assert "lacks the scope files:write" in await said(slack, tmp_path, "fail")


async def test_feishu_fails_for_a_needed_scope_and_notes_an_optional_one(tmp_path):
    async with Feishu() as feishu:
        feishu.withheld = {"im:resource", "cardkit:card:write"}
        assert "im:resource" in await said(feishu, tmp_path, "fail")
        assert "cardkit:card:write" in await said(feishu, tmp_path, "note")


async def test_the_web_chat_names_a_port_that_is_taken(tmp_path):
    async with Web() as web:
        assert await said(web, tmp_path, "ok")
        with socket.create_server(("127.0.0.1", URL(web.url).port)):
            assert "change channels.web.listen" in await said(web, tmp_path, "fail")


def registering(platform, folder, lines):
    around = Surroundings(platform.kind, folder, (), lines.append)
    register = choice(platform, folder).kind.setup.register
    return asyncio.create_task(register({"api_base": platform.url}, around))


@pytest.mark.slow  # it imports all of lark-oapi
async def test_a_scan_registers_a_feishu_app_with_its_scopes_and_events(tmp_path):
    async with Feishu() as feishu:
        task = registering(feishu, tmp_path, lines := [])
        await until("the QR code", lambda: lines, 120)
        addons = feishu.console.scan(lines[0].splitlines()[-1])
        assert await task == feishu.settings()
        assert "every scope" in await said(feishu, tmp_path, "ok")
        assert addons["callbacks"]["items"] == ["card.action.trigger"]
        assert "im.message.receive_v1" in addons["events"]["items"]["tenant"]

        feishu.console.decline()
        with pytest.raises(ChannelError, match="access_denied"):
            await registering(feishu, tmp_path, [])


async def test_a_scan_logs_wechat_in_for_the_check_to_find(tmp_path):
    async with WeChat() as wechat:
        assert "no login yet" in await said(wechat, tmp_path, "fail", token="")
        wechat.login_steps.append({"status": "confirmed"})
        await registering(wechat, tmp_path, lines := [])
        assert await said(wechat, tmp_path, "ok", token="")
        assert "restart" not in "".join(lines)
