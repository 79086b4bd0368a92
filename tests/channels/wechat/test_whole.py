"""WeChat with the real gateway, host and harness."""

import re

import pytest

from tests.support.deployment import Deployment
from tests.support.model import Say, Shell, scripted_model
from tests.support.waiting import until


@pytest.mark.slow
async def test_a_typed_approval_runs_and_held_cards_follow_the_next_message(wechat, tmp_path):
    async with scripted_model() as model:
        orcalink = Deployment(tmp_path, model, wechat)
        try:
            await orcalink.up()
            await wechat.say(model.script(Shell("echo ran >> proof"), Say("Finished.")))
            card = await wechat.sees("echo ran >> proof", seconds=60)
            await wechat.say(re.search(r"/approve \w+", card.text)[0])
            wechat.allowance[wechat.user] = 0
            await until("the result to be refused", lambda: "Finished." in "".join(wechat.held), 60)
            await wechat.say("/help")
            await wechat.sees("/stop")  # by now the refusal is recorded, if the two crossed
            await wechat.say("/status")
            await wechat.sees("Finished.")
            assert orcalink.read("proof") == "ran\n"
        finally:
            await orcalink.close()
