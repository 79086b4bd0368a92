"""A warm agent gets its prompt before the sandbox's files are surveyed, but can do nothing yet."""

import asyncio
import subprocess

import pytest
from sqlalchemy import Engine, event

from host_agent import agent
from host_agent.api.values import Action, Usage
from host_agent.harnesses.protocol import SandboxNeeds, Spent
from host_agent.system import deferred
from host_agent.system.sandbox.views import Views
from storage.database import Database
from tests.host_agent.features.review.acting import playing
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.puppets import Crew, Puppets
from tests.support.waiting import until


class ConfinedPuppets(Puppets):
    def sandbox_needs(self, launch):
        return SandboxNeeds()


@pytest.fixture
def surveys(monkeypatch):
    survey, made = Views.survey, []
    monkeypatch.setattr(Views, "survey", lambda *given: made.append(survey(*given)))
    return made


@pytest.fixture
async def warm(rig, surveys, monkeypatch):
    """A session that has had a turn, after which the user has saved a key."""
    puppets, load = ConfinedPuppets(), agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets})
    monkeypatch.setattr(deferred, "HEAD_START", 3600)
    crew = Crew(rig, puppets, Repository.create(rig.project, {"api/main.py": ""}))
    async with rig.running(harness="puppet"):
        async with playing(crew):
            pass
        crew.repo.write({"api/.env": "KEY=hunter2\n"})
        surveys.clear()
        yield crew


async def test_an_answer_waits_for_no_survey(warm, surveys):
    async with playing(warm) as played:
        assert played.launch.sandbox
    assert played.ended.outcome == "done"
    assert surveys == []


@pytest.fixture
def stored(monkeypatch):
    """The host's database once it is open, and each statement that SQLite has been given."""
    databases, statements, opening = [], [], Database.__init__

    def note_database(database, *given):
        opening(database, *given)
        databases.append(database)

    def trace(connection, _record):
        connection.set_trace_callback(statements.append)

    monkeypatch.setattr(Database, "__init__", note_database)
    event.listen(Engine, "connect", trace)
    yield databases, statements
    event.remove(Engine, "connect", trace)


async def test_a_warm_turn_syncs_four_commits_and_starts_no_program(stored, warm, monkeypatch):
    """As it is queued, as it starts, as the agent gets it, and as it ends."""
    ([database], statements), started = stored, []
    popen = subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda *a, **k: started.append(popen(*a, **k))
    )
    before = database.syncs
    statements.clear()
    async with playing(warm) as played:
        for tokens in (0, 5):
            await played.turn.report(Spent(Usage(input_tokens=50, output_tokens=tokens)))
    own = [each for each in statements if "FROM journal" not in each]  # the rig polls that
    assert database.syncs - before == 4
    assert len([each for each in own if each.startswith(("SEL", "INS", "UPD", "DEL"))]) <= 60
    assert started == []


async def test_the_survey_is_made_while_the_model_thinks(warm, surveys, monkeypatch):
    monkeypatch.setattr(deferred, "HEAD_START", 0)
    async with playing(warm):
        await until("the survey", lambda: surveys)


async def test_a_request_is_judged_by_the_files_as_they_are_now(warm):
    async with playing(warm) as played:
        assert await played.turn.permit(Action(kind="command", tool="Bash", detail="ls")) is None
        assert not played.launch.sandbox.can_read(warm.rig.project / "api/.env")


@pytest.mark.parametrize("in_the_turn", [True, False])
async def test_a_hook_that_nothing_announces_waits_for_the_survey(warm, in_the_turn):
    async def hook():
        command = [played.launch.sandbox.wrapper, "cat", "api/.env"]
        return await asyncio.to_thread(subprocess.check_output, command, cwd=warm.rig.project)

    async with playing(warm) as played:
        shown = await hook() if in_the_turn else None
    assert (shown or await hook()).endswith(b"\nKEY=\n")
