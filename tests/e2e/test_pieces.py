"""A piece of a message that arrives when Claude Code is already reading the rest."""

import time

import pytest

from tests.support.model import Hold, Say
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_the_late_end_of_a_paste_joins_its_turn(orcalink, chat, model):
    await orcalink.up()
    paste = f"{model.script(hold := Hold(), Say('Read.'))} {'x' * 5000} END"
    sent = int(time.time())
    await chat.say(paste[:4096], date=sent)
    await until("the model to be asked", lambda: hold.reached)
    await chat.say(paste[4096:], date=sent)
    await until("the whole paste", lambda: paste in model.heard("user", last=True))
    hold.release()
    await chat.sees("Read.")
    await orcalink.delivered("up")
    assert len(chat.showing("Done")) == 1 and not chat.showing("Queued")
