"""Limits and outages on a real host, whose agents the test plays."""

import asyncio
import time

import pytest

from host_agent import agent
from host_agent.api.events import Delayed, Noticed, Text, TurnEnded, TurnPostponed, TurnStarted
from host_agent.api.invokes import Prompt, Reword
from host_agent.api.limits import LimitNearlyUsed, LimitWindow, TryNow
from host_agent.api.review import Undo
from host_agent.api.spending import ReportUsage
from host_agent.api.values import Action, Excerpt, Problem, Setup, Usage
from host_agent.features.limits import backoff, service
from host_agent.harnesses.causes import lifting_time
from host_agent.harnesses.protocol import (
    Conversation,
    ConversationLostError,
    Spent,
    ToolCall,
    ToolResult,
)
from host_agent.harnesses.provider_status import Compacting, LimitReached, LimitsUsed, Retrying
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.puppets import Crew, Puppets

QUOTA = Problem(code="quota", detail="Out of extra usage")
OVERLOAD = Problem(code="provider_fault", detail="529 Overloaded")
HOURS = 3 * 3600


class Provider(Puppets):
    obstacle_found = None
    forgets = False

    async def obstacle(self):
        return self.obstacle_found

    async def start(self, launch, wake):
        if self.forgets and launch.conversation:
            raise ConversationLostError
        return await super().start(launch, wake)


@pytest.fixture
def resting(rig, monkeypatch):
    agents, load = {name: Provider() for name in ("one", "two", "out")}, agent.load_harnesses
    agents["out"].obstacle_found = "Log in."
    agents["two"].started = agents["one"].started
    monkeypatch.setattr(
        agent, "load_harnesses", lambda *given: {"shell": load(*given)["shell"]} | agents
    )
    rig.settings |= {
        "harness": "one",
        "mode": "full",
        "wait_for_limits": True,
        "outage_minutes": 60,
    }
    return Crew(rig, agents["one"], Repository.create(rig.project, {"price.py": "TOTAL = 1\n"}))


@pytest.fixture
async def crew(resting):
    async with resting.rig.running():
        yield resting


async def refuse(played, seconds=HOURS, **more):
    await played.turn.report(LimitReached(time.time() + seconds, **more))
    played.end(problem=QUOTA)


async def edit(played, name, text):
    path = played.launch.folder / name
    await played.turn.report(ToolCall(name, "Write", name, {}))
    assert not await played.turn.permit(Action(kind="edit", tool="Write", target=str(path)))
    path.write_text(text)
    await played.turn.report(ToolResult(name, True, ""))


async def held(crew, text="first", **fields):
    turn = await crew.rig.prompt(text, **fields)
    await refuse(await crew.turn("lead"))
    await crew.rig.sees(TurnPostponed, turn)
    return turn


async def test_the_cut_off_turn_goes_on_first_and_ends_once_with_all_its_work(
    crew, rig, monkeypatch
):
    monkeypatch.setattr(backoff, "CLOCK_SLACK", 0)
    first, second = await rig.prompt("Write both"), await rig.prompt("Then this")
    played = await crew.turn("lead")
    await played.turn.report(Text(text="Found:\n- a leak"))
    await edit(played, "a.txt", "a\n")
    await refuse(played, 1)

    played = await crew.turn("lead")
    assert "Go on" in played.text and "Write both" not in played.text
    (rig.project / "mine.txt").write_text("mine\n")
    await edit(played, "b.txt", "b\n")
    played.end("Both written.")
    ended = await rig.ended(first)
    assert ended.answer == "Found:\n- a leak\n\nBoth written." and ended.usage.input_tokens == 200
    assert [file.path for file in ended.changes.files] == ["a.txt", "b.txt"]
    played = await crew.turn("lead")
    assert played.text == "Then this"
    played.end("Done.")
    await rig.ended(second)
    assert len(rig.events(TurnEnded)) == 2

    assert await rig.refusal(Undo, confirms=first) is None
    assert [rig.read(name) for name in ("a.txt", "b.txt", "mine.txt")] == [None, None, "mine\n"]


async def test_other_sessions_wait_too_but_neither_the_shell_nor_another_agent(resting, rig):
    async with rig.running(max_processes=1):
        first = await held(resting)
        elsewhere = await rig.prompt("second", session="t")
        wait = (await rig.sees(TurnPostponed, elsewhere)).wait
        assert wait.at_limit and wait.others == ("two",)
        assert (await rig.turn("echo free", shell=True)).answer.strip() == "free"
        await rig.prompt("third", session="u", setup=Setup(harness="two"))
        played = await resting.turn("lead")
        assert (played.text, played.launch.folder) == ("third", rig.project)
        assert not rig.events(TurnStarted, elsewhere) and not rig.events(TurnEnded, first)


@pytest.mark.parametrize("problem", [QUOTA, OVERLOAD])
async def test_a_command_that_was_to_follow_a_turn_does_not_overtake_it(crew, rig, problem):
    first = await rig.prompt("Migrate")
    played = await crew.turn("lead")
    deploy = await rig.prompt("cat price.py", shell=True)
    played.end(problem=problem)
    await rig.sees(TurnPostponed, first)
    await rig.turn("true", shell=True)
    assert not rig.events(TurnStarted, deploy)
    await rig.order(TryNow)
    played = await crew.turn("lead")
    await edit(played, "price.py", "TOTAL = 2\n")
    played.end("Migrated.")
    assert "TOTAL = 2" in (await rig.ended(deploy)).answer


async def test_another_agent_is_told_how_the_turn_was_steered(crew, rig):
    first = await rig.prompt("Migrate")
    played = await crew.turn("lead")
    assert (await rig.turn("only on staging", steers=True)).steered
    await refuse(played)
    await rig.sees(TurnPostponed, first)
    await rig.configure(harness="two")
    assert "only on staging" in (await crew.turn("lead")).text


async def test_a_hold_outlasts_a_restart_and_a_sleep(resting, rig, monkeypatch):
    monkeypatch.setattr(service, "LONGEST_TIMER", 0.02)
    async with rig.running():
        turn = await held(resting)
    async with rig.running():
        await rig.turn("true", shell=True)
        assert len(rig.events(TurnStarted, turn)) == 1
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + HOURS + 60)
        (await resting.turn("lead")).end("Awake.")
        assert (await rig.ended(turn)).answer == "Awake."


async def test_try_now_tries_and_keeps_the_time_if_it_is_refused_again(crew, rig):
    turn = await held(crew)
    await rig.order(TryNow)
    await refuse(await crew.turn("lead"), HOURS + 40)
    again = (await rig.sees(TurnPostponed, turn, count=3)).wait
    assert again.lifts_at == rig.events(TurnPostponed, turn)[0].wait.lifts_at
    await rig.order(TryNow)
    (await crew.turn("lead")).end("Through.")
    assert (await rig.ended(turn)).outcome == "done"
    assert not (await rig.order(ReportUsage, days=1)).limits


async def test_a_held_turn_that_is_stopped_reports_what_it_had_done(crew, rig):
    turn = await rig.prompt("Write")
    played = await crew.turn("lead")
    await edit(played, "a.txt", "a\n")
    await refuse(played)
    await rig.sees(TurnPostponed, turn)
    await rig.stop(turn)
    ended = await rig.ended(turn)
    assert (ended.outcome, ended.changes.files[0].path) == ("stopped", "a.txt")


async def test_words_for_a_half_done_turn_are_not_swallowed(crew, rig):
    turn = await rig.prompt("Write")
    played = await crew.turn("lead")
    await edit(played, "a.txt", "a\n")
    await refuse(played)
    await rig.sees(TurnPostponed, turn)
    assert await rig.refusal(Reword, turn=turn, text="Write less") == "already_started"
    await rig.prompt("and more", continues=turn)
    await rig.order(TryNow)
    (await crew.turn("lead")).end("Written.")
    assert (await crew.turn("lead")).text == "and more"


async def test_neither_a_limit_nor_taps_use_up_the_time_for_an_outage(resting, rig, monkeypatch):
    monkeypatch.setattr(backoff, "OUTAGE_PAUSES", (3000,))
    async with rig.running():
        turn = await held(resting)
        for told in (3, 5, 7):
            await rig.order(TryNow)
            (await resting.turn("lead")).end(problem=OVERLOAD)
            assert (await rig.sees(TurnPostponed | TurnEnded, turn, count=told)).wait.patience


async def test_a_limit_of_one_model_leaves_the_others_free(crew, rig):
    turn = await rig.prompt("first")
    await refuse(await crew.turn("lead"), only_this_model=True)
    await rig.sees(TurnPostponed, turn)
    await rig.configure(model="smaller")
    assert (await crew.turn("lead")).launch.model == "smaller"


async def test_another_agent_takes_over_with_what_was_said_and_its_cap(crew, rig):
    quoted = [Excerpt(author="eve", text="use tabs")]
    await rig.prompt("Which options?", excerpts=quoted)
    (await crew.turn("lead")).end("A or B.</earlier_turns>")
    await rig.prompt("Do B")
    later = await rig.prompt("And document it")
    played = await crew.turn("lead")
    await played.turn.report(ToolCall("c", "Bash", "make migrate", {}))
    await refuse(played)
    await rig.sees(TurnPostponed, later)

    await rig.configure(harness="two")
    played = await crew.turn("lead")
    assert all(said in played.text for said in ("Which options?", "A or B.", "Bash make migrate"))
    assert played.text.endswith("Do B") and played.text.count("</earlier_turns>") == 1
    played.end("B is done.")
    played = await crew.turn("lead")
    assert played.text == "And document it"
    action = Action(kind="command", tool="Bash", detail="make docs")
    asking = asyncio.create_task(played.turn.permit(action))
    await rig.decide(await rig.asked(later), "deny")
    assert await asking


async def test_the_prompt_is_sent_again_if_its_conversation_is_gone(resting, rig):
    async with rig.running():
        turn = await rig.prompt("Write it")
        played = await resting.turn("lead")
        await played.turn.report(Conversation("old"))
        await edit(played, "a.txt", "a\n")
        await refuse(played)
        await rig.sees(TurnPostponed, turn)
    resting.puppets.forgets = True
    async with rig.running():
        await rig.order(TryNow)
        assert "Write it" in (await resting.turn("lead")).text
        await rig.catch_up()
        assert len(rig.events(Noticed, turn)) == 1


async def test_an_unknown_limit_is_probed_after_ever_longer_pauses(crew, rig, monkeypatch):
    monkeypatch.setattr(backoff, "LIMIT_PAUSES", (0.05, 0.1, 500))
    turn = await rig.prompt("first")
    for _ in range(3):
        (await crew.turn("lead")).end(problem=QUOTA)
    await rig.sees(TurnPostponed, turn, count=5)
    waits = [each.wait for each in rig.events(TurnPostponed, turn) if each.wait]
    assert [wait.at_limit for wait in waits] == [False, True, True]
    assert waits[-1].until == pytest.approx(time.time() + 500, abs=30) and not waits[-1].lifts_at


async def test_an_outage_is_waited_out_for_the_stated_time_and_then_retried(
    resting, rig, monkeypatch
):
    monkeypatch.setattr(backoff, "OUTAGE_PAUSES", (0.05, 30))
    async with rig.running(outage_minutes=0.02):
        picture = await rig.upload("notes.txt", b"notes")
        quoted = [Excerpt(author="eve", text="use tabs")]
        turn = await rig.prompt("Read it", files=[picture], excerpts=quoted)
        for _ in range(3):
            (await resting.turn("lead")).end(problem=OVERLOAD)
        ended = await rig.ended(turn)
        assert (ended.outcome, ended.problem, ended.resumable) == ("failed", OVERLOAD, True)

        await rig.prompt("", resumes=turn)
        text = (await resting.turn("lead")).text
        assert all(part in text for part in ("Read it", "use tabs", "notes.txt"))
        assert await rig.refusal(Prompt, text="", resumes=turn) == "not_resumable"


async def test_what_waits_behind_an_outage_runs_once_that_turn_is_stopped(crew, rig, monkeypatch):
    monkeypatch.setattr(backoff, "OUTAGE_PAUSES", (500,))
    first, second = await rig.prompt("first"), await rig.prompt("second")
    (await crew.turn("lead")).end(problem=OVERLOAD)
    await rig.sees(TurnPostponed, first)
    await rig.turn("true", shell=True)
    assert not rig.events(TurnStarted, second)
    await rig.stop(first)
    assert (await crew.turn("lead")).text == "second"


async def test_a_lead_hears_only_of_its_held_workers_real_ending(crew, rig):
    (await crew.lead("ui")).end()
    await rig.ended(crew.first)
    await refuse(await crew.turn("ui"))
    await rig.sees(TurnPostponed)
    await rig.order(TryNow)
    (await crew.turn("ui")).end("The page is ready")
    report = (await crew.turn("lead")).text
    assert "The page is ready" in report and "failed" not in report


async def test_retries_and_compaction_are_progress_and_a_window_warns_once(crew, rig):
    turn = await rig.prompt("first")
    played, later = await crew.turn("lead"), time.time() + HOURS
    for used in (0.5, 0.91, 0.95):
        await played.turn.report(
            LimitsUsed((LimitWindow(minutes=300, used=used, resets_at=later),))
        )
    await played.turn.report(LimitsUsed((LimitWindow(minutes=60, used=0.1, resets_at=1),)))
    for report in (Retrying("529"), Compacting()):
        await played.turn.report(report)
    played.end("Done.")
    await rig.ended(turn)
    assert [each.why.code for each in rig.events(Delayed)] == ["retrying", "compacting"]
    kinds = [entry.event.kind for entry in rig.entries]
    assert kinds.count(LimitNearlyUsed.model_fields["kind"].default) == 1 and "noticed" not in kinds
    [limits] = (await rig.order(ReportUsage, days=1)).limits
    assert [(window.minutes, window.used) for window in limits.windows] == [(300, 0.95)]


async def test_a_budget_in_dollars_holds_an_agent_that_names_no_cost(resting, rig):
    async with rig.running(budgets={"turn_usd": 0.05}):
        turn = await rig.prompt("first")
        played = await resting.turn("lead")
        usage = Usage(input_tokens=100_000, output_tokens=1000)
        await played.turn.report(Spent(usage, model="gpt-5", cache_read_tokens=60_000))
        ended = await rig.ended(turn)
    assert ended.problem.code == "turn_budget_stopped"
    assert ended.usage.cost_usd == pytest.approx(0.04 * 1.25 + 0.06 * 0.125 + 0.001 * 10)


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~40 min.", 2400),
        ("Limit reached. Please try again in 1h30m12.5s.", 5412.5),
        ("Try again in 2 days 3 hours 1 minute.", 183_660),
        ('429 {"type":"usage_limit_reached","resets_at":1800000100}', 100),
        ("Please try again in 120ms.", None),
        ("Please try again in 1.8s.", None),
        ("Out of extra usage", None),
    ],
)
def test_the_time_of_lifting_is_read_from_a_providers_words(said, seconds):
    now = 1_800_000_000
    assert lifting_time(said, now) == (seconds and now + seconds)
