"""The real Claude Code, in turns whose snapshot or survey comes after the prompt."""

import pytest

from host_agent.api.review import Undo
from tests.host_agent.harnesses.test_claude_project import commit, hooks, put
from tests.host_agent.restarts import killable
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table
from tests.support.model import Say, Shell

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(sandbox_root, model):
    claude = table(model, sandbox_root / "home")
    rig = Rig(sandbox_root, harness="claude", harnesses={"claude": claude})
    put(rig.project, {"api/app.py": "old\n"})
    commit(rig.project)
    return rig


async def test_a_turn_that_first_writes_under_the_next_host_can_be_undone(rig, model):
    async with killable(rig) as host:
        turn = await rig.prompt(model.script(Shell("echo new > api/app.py"), Say("Done.")))
        asked = await rig.asked(turn)
        await host.kill()
        async with rig.running():
            await rig.decide(asked, "allow")
            assert [file.path for file in (await rig.ended(turn)).changes.files] == ["api/app.py"]
            assert await rig.refusal(Undo) is None
    assert rig.read("api/app.py") == "old\n"


async def test_a_prompts_hook_does_not_see_a_key_that_was_saved_between_turns(rig, model):
    hook = hooks("UserPromptSubmit", "cat api/.env > seen; true")
    put(rig.home, {".claude/settings.json": {"hooks": hook}})
    async with rig.running(mode="confined"):
        await rig.turn(model.script(Say("One.")))
        put(rig.project, {"api/.env": "KEY=hunter2\n"})
        assert (await rig.turn(model.script(Say("Two.")))).answer == "Two."
    assert rig.read("seen").endswith("\nKEY=\n")
