"""From a Slack mention through the real gateway and Claude Code, and back."""

import pytest

from tests.support.deployment import Deployment
from tests.support.model import Say, Shell, scripted_model
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_thread_is_a_session_that_is_steered_by_dialog_and_follow_up(slack, tmp_path):
    slack.time_scale = 1
    async with scripted_model() as model:
        orcalink = Deployment(tmp_path, model, slack)
        try:
            await orcalink.up()
            await until("the host to join", lambda: "Linked to the gateway" in orcalink.log("up"))
            script = model.script(Shell("echo ran >> proof"), Say("Left it, <!channel>"))
            said = await slack.say(script, group=slack.group)
            approval = await slack.sees("echo ran >> proof", button="Allow", seconds=60)

            slack.open_home(slack.user)
            assert "laptop" in (await until("a home", lambda: slack.web.homes))[slack.user].text

            await slack.tap(approval, list(approval.buttons)[-1])
            await slack.answer("not on a Friday")
            await until("the turn's end", lambda: not slack.showing(button="Stop"))
            await slack.sees("Left it")
            assert "not on a Friday" in model.heard("result")

            thread = {"group": slack.group, "thread": said.id, "mention": False}
            await slack.say(model.script(Say("Followed up")), **thread)
            await slack.sees("Followed up")
            assert {shown.address for shown in slack.shown} == {said.address}
            assert not any(shown.live for shown in slack.shown)
            assert orcalink.read("proof") == ""
        finally:
            await orcalink.close()
