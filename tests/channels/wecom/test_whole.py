"""WeCom with the real gateway, host and harness."""

import pytest

from tests.support.deployment import Deployment
from tests.support.model import Say, Shell, scripted_model
from tests.support.waiting import until


@pytest.mark.slow
async def test_a_turn_in_a_group_streams_asks_and_answers(wecom, tmp_path):
    async with scripted_model() as model:
        orcalink = Deployment(tmp_path, model, wecom)
        try:
            await orcalink.up()
            task = model.script(Shell("echo ran >> proof"), Say("Finished."))
            await wecom.say(task, group=wecom.group)
            card = await wecom.sees(button="Allow", chat=wecom.group, seconds=60)
            await wecom.sees("echo ran >> proof")
            (stream,) = await until("progress", lambda: wecom.streams.values())
            await wecom.tap(card, "Allow")
            await wecom.sees("Allowed by ada")
            await until("the end of the progress", lambda: stream.finished, 60)
            await wecom.sees("Finished.")
            assert orcalink.read("proof") == "ran\n"
        finally:
            await orcalink.close()
