"""Whose agent makes room at `max_processes`."""

from host_agent import agent
from host_agent.api.events import Noticed
from tests.host_agent.features.teams.puppets import Puppets


async def test_an_agent_with_background_work_goes_last_and_its_chat_is_told(rig, monkeypatch):
    puppets, load = Puppets(), agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets})

    async def leave(session, state):
        turn = await rig.prompt("Go", session=session)
        played = await puppets.started["lead"].get()
        played.agent.state = state
        played.end("Done")
        await rig.ended(turn)
        return played.agent

    async with rig.running(harness="puppet", max_processes=2):
        oldest, idle = await leave("oldest", "working"), await leave("idle", "idle")
        await leave("third", "working")
        assert (oldest.state, idle.state, rig.events(Noticed)) == ("working", "dead", [])
        await leave("fourth", "idle")
    (told,) = [entry for entry in rig.entries if isinstance(entry.event, Noticed)]
    assert (told.session, told.event.problem.code) == ("oldest", "evicted")
