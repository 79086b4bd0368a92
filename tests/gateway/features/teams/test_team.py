"""`/team`, and the cards of a team."""

import pytest

from gateway.store import tables
from host_agent.api import events
from host_agent.api import team as api
from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Decide, Prompt
from host_agent.api.review import Diff, Hunks
from host_agent.api.values import Action, Changes, FileChange, Problem, Setup, Share, Usage
from tests.support.memory_channel import BOB, MemoryChannel
from tests.support.scripted_host import ScriptedHost

API = api.WorkerView(
    id="w1",
    label="api",
    role="developer",
    harness="codex",
    state="running",
    step="Bash make",
    added=12,
    removed=3,
    usage=Usage(cost_usd=0.25),
    branch="orcalink/api",
)
TEAM = api.TeamView(
    id="t1",
    goal="Ship it",
    state="active",
    branch="orcalink/t1",
    workers=(API,),
    lead_usage=Usage(cost_usd=1),
)


async def write(host, prompt, *events):
    """As a journal gives them back."""
    await host.write(prompt, *(FeatureEvent(**event.model_dump()) for event in events))


async def started(chat, host):
    await chat.say("/team Ship it")
    prompt = await host.gets(Prompt)
    await write(host, prompt, api.TeamChanged(team=TEAM))
    return prompt, await chat.sees("Team: Ship it")


async def test_the_goal_follows_the_promotion_and_one_card_stays_live(office, host):
    await office.restart(chat := MemoryChannel(dialogs=True))
    prompt, card = await started(chat, host)
    assert [type(order) for order in host.orders] == [api.StartTeam, Prompt]
    assert "api · codex · working · +12 −3 · $0.25" in card.text and "Bash make" in card.text
    assert "$1.25 in all" in card.card.footer
    await chat.press(card, "Message api", text="Use\nport 80")
    assert (await host.gets(api.TellWorker)).text == "Use\nport 80"
    for label, kind in (("Stop api", api.StopWorkers), ("Archive api", api.ArchiveWorker)):
        await chat.press(card, label)
        assert (await host.gets(kind)).worker == "w1"

    crowd = tuple(API.model_copy(update={"id": f"w{n}", "label": f"w{n}"}) for n in range(20))
    await write(host, prompt, api.TeamChanged(team=TEAM.model_copy(update={"workers": crowd})))
    assert len((await chat.sees("w19")).buttons) == 22 and len(chat.showing("Team: ")) == 1


async def test_a_view_is_a_live_card_aside(chat, host):
    prompt, card = await started(chat, host)
    await chat.press(card, "View api")
    assert (await host.gets(api.ViewWorker)).worker == "w1"
    for view, output in (("opened", "Reading."), ("changed", "Writing.")):
        await write(host, prompt, api.WorkerShown(view=view, worker=API, output=output))
        shown = await chat.sees(output)
    assert shown.card.aside and not chat.showing("Reading.")
    await chat.press(shown, "Close")
    assert (await host.gets(api.ViewWorker)).worker == ""
    closed, opened = (api.WorkerShown(view=v, worker=API, output=v) for v in ("closed", "opened"))
    await write(host, prompt, closed, opened)
    await chat.sees("opened")


async def test_the_final_card_offers_the_merge_and_names_what_was_kept(chat, host):
    prompt, _ = await started(chat, host)
    changes = Changes(files=(FileChange(path="a.py", added=1, removed=0),))
    ended = TEAM.model_copy(update={"state": "ended", "changes": changes})
    await write(host, prompt, api.TeamChanged(team=ended))
    final = await chat.button("Merge")
    assert "a.py" in final.text and "kept in the worktree of orcalink/api" in final.text
    await chat.press(final, "Merge")
    assert (await host.gets(api.MergeTeam)).team == "t1"


async def test_a_team_can_be_run_without_buttons(chat, host):
    await chat.say("/team")
    await chat.sees("has no team")
    prompt, _ = await started(chat, host)
    host.replies[api.ShowTeam] = api.TeamShown(team=TEAM.model_copy(update={"goal": "Asked"}))
    await chat.say("/team")
    assert (await chat.sees("Team: Asked")).card.kind == "notice"
    await write(host, prompt, api.HumanNeeded(worker="w1", label="api", text="Which key?"))
    assert "/team @api" in (await chat.sees("Which key?")).text
    refusal = Problem(code="unknown_worker", values={"name": "ap", "choices": "api"})
    host.replies[api.TellWorker] = api.Receipt(refusal=refusal)
    await chat.say("/team ＠ap The blue one")
    await chat.sees("It has: api")
    for text, kind in (("STOP", api.StopWorkers), ("end", api.EndTeam)):
        await chat.say(f"/team {text}")
        await host.gets(kind)
    await chat.say("/team stop the leak")
    await chat.press(await chat.sees("already has a goal"), "Replace the goal")
    assert (await host.gets(Prompt)).text == "stop the leak"


async def test_a_goal_is_never_run_as_a_shell_command(office, chat, host):
    host.offer = host.offer.model_copy(update={"harnesses": ("zsh",), "shells": ("zsh",)})
    await office.share()
    await chat.say("/team rm the old pages")
    await chat.sees("needs a coding agent")
    assert not host.got(Prompt)


async def test_the_cards_say_where_a_worker_runs_and_what_is_left_there(chat, host):
    prompt, _ = await started(chat, host)
    for presence, said in (
        ("online", "⏳ api · codex · mac · working"),
        ("offline", "🌙 api · codex · mac is offline · +12"),
        ("gone", "mac is no longer linked"),
    ):
        away = API.model_copy(update={"host": "mac", "presence": presence, "left_on": "o/api"})
        team = TEAM.model_copy(update={"workers": (away,)})
        await write(host, prompt, api.TeamChanged(team=team))
        assert ("Bash make" in (await chat.sees(said)).text) == (presence == "online")
    await write(host, prompt, api.TeamChanged(team=team.model_copy(update={"state": "ended"})))
    await chat.sees("may still be on mac, in the worktree of o/api")


@pytest.mark.parametrize("shared", [True, False])
async def test_another_owners_host_asks_its_owner_and_needs_a_share_to_speak_in_the_leads_chat(
    office, chat, host, tmp_path, shared
):
    prompt, _ = await started(chat, host)
    await chat.say("/help", BOB)
    await (mac := ScriptedHost(tmp_path / "mac", "mac")).pair(await office.gateway.invite("bob"))
    shares = (Share(project="shop", person="ada", rights=("prompt",)),) * shared
    mac.offer = mac.offer.model_copy(update={"shares": shares})
    setup, action = Setup(project="shop"), Action(kind="command", tool="Bash", detail="xcodebuild")
    await mac.write(
        prompt.model_copy(update={"session": "guest", "key": "its-turn"}),
        events.SessionChanged(setup=setup, folder="/w", parent=prompt.session, label="ios"),
        FeatureEvent(
            **api.GuestWorkerStarted(person="ada", host="laptop", role="dev").model_dump()
        ),
        events.TurnStarted(),
        events.ApprovalAsked(request="r1", action=action, seconds=600),
    )
    mac.connect()
    await office.stored(tables.requests, 1)
    await office.settled()
    cards = {card.to.chat == BOB.id: card for card in chat.showing("xcodebuild")}
    assert (False in cards) == shared and not (shared and cards[False].buttons)
    assert "ios · mac" in cards[True].card.footer
    await chat.press(cards[True], "Allow", BOB)
    assert (await mac.gets(Decide)).actor.person == "bob"

    (arrival,) = chat.showing("ada has started a worker")
    assert arrival.to.chat == BOB.id
    await chat.press(arrival, "Stop ios", BOB)
    assert (await mac.gets(api.StopGuestWorker)).session == "guest"
    await chat.sees("Stopped for good")
    await mac.disconnect()


async def test_stop_stops_workers_while_the_lead_is_idle(office, chat, host):
    prompt, _ = await started(chat, host)
    await host.answer(prompt, "Handed out")
    await chat.sees("Handed out")
    await chat.say("/stop")
    assert not (await host.gets(api.StopWorkers)).worker
    await office.settled()
    assert not chat.showing("Nothing is running")
    rejected = API.model_copy(update={"state": "done", "rejected": "conflict", "step": ""})
    await write(
        host, prompt, api.TeamChanged(team=TEAM.model_copy(update={"workers": (rejected,)}))
    )
    assert "done" not in (await chat.sees("❌ api · codex · merge failed: a conflict")).text
    await chat.say("/stop")
    await chat.sees("Nothing is running")


async def test_the_final_card_tells_each_workers_story_and_shows_its_diff(chat, host):
    prompt, _ = await started(chat, host)
    changes = Changes(files=(FileChange(path="a.py", added=1, removed=0),))
    stories = {
        "✅ a · merged ·": {"ever_merged": True, "unmerged": False, "kept": False},
        "⚠️ b · merged, except its last changes": {"ever_merged": True, "unmerged": True},
        "❌ c · merge failed: the check": {"rejected": "check", "unmerged": True},
        "⚠️ d · not merged · its last turn failed": {"failed": True, "unmerged": True},
        "▫️ e · changed no file": {"unmerged": False, "kept": False, "changes": Changes(files=())},
    }
    workers = [
        API.model_copy(update={"id": x, "label": x, "task": f"Do {x}", "changes": changes} | more)
        for x, more in zip("abcde", stories.values(), strict=True)
    ]
    ended = TEAM.model_copy(update={"state": "ended", "changes": changes, "workers": (*workers,)})
    await write(host, prompt, api.TeamChanged(team=ended))
    final = await chat.sees("The team has finished")
    assert all(story in final.text for story in stories)
    assert "$0.25\nDo a\na.py +1\n" in final.text and "Diff e" not in final.buttons

    diff = Diff(changes=changes, hunks=[Hunks(text="+x = 1")])
    host.replies[api.ShowTeamDiff] = api.TeamDiff(label="b", merged=diff, unmerged=diff)
    await chat.press(final, "Diff b")
    order = await host.gets(api.ShowTeamDiff)
    assert (order.team, order.worker) == ("t1", "b")
    assert "+x = 1" in (await chat.sees("b · not merged · 1 file")).text


async def test_stop_calls_off_a_wake_up_that_is_to_be_repeated(chat, host):
    prompt, _ = await started(chat, host)
    await host.answer(prompt, "Handed out")
    done = API.model_copy(update={"state": "done", "step": ""})
    waiting = TEAM.model_copy(update={"workers": (done,), "retrying": True})
    await write(host, prompt, api.TeamChanged(team=waiting))
    await chat.sees("api · codex · done")
    await chat.say("/stop")
    await host.gets(api.StopWorkers)


async def test_a_merge_made_elsewhere_takes_merge_off_the_final_card(chat, host):
    prompt, _ = await started(chat, host)
    changes = Changes(files=(FileChange(path="a.py", added=1, removed=0),))
    ended = TEAM.model_copy(update={"state": "ended", "changes": changes})
    await write(host, prompt, api.TeamChanged(team=ended))
    await chat.button("Merge")
    await write(
        host, prompt, api.TeamChanged(team=ended.model_copy(update={"merged_into": "main"}))
    )
    assert list((await chat.sees("Merged into main")).buttons) == ["Diff"]
    assert len(chat.showing("The team has finished")) == 1
