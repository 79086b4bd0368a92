import pytest

from host_agent.api.invokes import Prompt
from host_agent.api.skills import ListSkills, Skill, Skills


@pytest.fixture(autouse=True)
def _offered(host):
    skills = (Skill(name="ship", description="Ships *it*."), Skill(name="plan"))
    host.replies[ListSkills] = Skills(agent="Claude Code", skills=skills)


async def test_a_listed_skill_can_be_typed_before_the_first_turn(chat, host):
    await chat.say("/skills")
    card = await chat.sees("Commands and skills of Claude Code")
    assert "/ship Ships *it*." in card.text and "/skills plan" in card.text
    await chat.say("/Ship now")
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.slash) == ("/ship now", True)


@pytest.mark.parametrize("name", ["/Plan", "／plan", "！Plan，"])
async def test_one_that_is_named_like_our_own_command_can_be_run(chat, host, name):
    await chat.say(f"/skills {name} the trip")
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.slash) == ("/plan the trip", True)


async def test_an_unknown_name_gets_the_list(chat):
    await chat.say("/skills shop")
    assert "/ship" in (await chat.sees("None is called shop")).text


async def test_an_agent_without_any_says_so(chat, host):
    host.replies[ListSkills] = Skills(agent="Shell")
    await chat.say("/skills")
    await chat.sees("Shell has no commands or skills")
