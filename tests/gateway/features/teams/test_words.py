"""The words after `/team`, `/plan` and `/usage` are never silently misread."""

import pytest

from host_agent.api import plan, team
from host_agent.api.invokes import Prompt
from host_agent.api.spending import ReportUsage
from tests.gateway.features.teams.test_team import started

STARTS = team.StartTeam, plan.StartPlan, Prompt


async def test_synonyms_mean_the_same_however_they_are_typed(chat, host):
    await started(chat, host)
    for kind, lines in {
        team.ShowTeam: ["team status", "team Status?", "team　ＳＴＡＴＵＳ", "team 查看状态"],
        team.StopWorkers: ["team stop all", "team Stop the workers, please", "team 全部停止。"],
        team.EndTeam: ["team finish", "team “Finish”!", "team end now", "team 结束团队吧"],
        team.ShowTeamDiff: ["team diff", "team 改动"],
        plan.ShowPlan: ["plan status", "plan show progress", "plan 进度？"],
        plan.StopPlan: ["plan pause", "plan cancel it", "plan 暂停一下"],
        plan.ContinuePlan: ["plan Resume.", "plan 继续"],
        plan.EndPlan: ["plan finish the plan", "plan 结束"],
    }.items():
        for line in lines:
            await chat.say(f"/{line}")
            assert not getattr(await host.gets(kind), "worker", ""), line
    for line, kind in (
        ("stop alice", team.StopWorkers),
        ("停止 ＠alice", team.StopWorkers),
        ("archive alice.", team.ArchiveWorker),
        ("status alice", team.ViewWorker),
        ("diff alice", team.ShowTeamDiff),
    ):
        await chat.say(f"/team {line}")
        assert (await host.gets(kind)).worker.lstrip("@") == "alice"
    assert len(host.got(STARTS)) == 2


@pytest.mark.parametrize(("command", "kind"), [("team", team.StartTeam), ("plan", plan.StartPlan)])
async def test_what_is_hardly_a_goal_starts_only_on_a_tap(office, chat, host, command, kind):
    doubtful = "stauts", "?", "好", "how is it going", "进展怎么样了", "stop alice", "refactor"
    for text in doubtful:
        await chat.say(f"/{command} {text}")
    await office.settled()
    cards = chat.showing("Nothing was done")
    assert len(cards) == len(doubtful) and not host.orders
    assert len(cards[0].buttons) == 2
    await chat.press(cards[-1], *cards[-1].buttons)
    assert (await host.gets(kind)).goal == "refactor"


async def test_a_goal_may_start_with_such_a_word_or_be_one_reference(chat, host):
    phrases = "finish the migration", "status page for the API", "add tax", "修复登录问题"
    for goal in (*phrases, "SHOP-123", "#42", "docs/TODO.md"):
        await chat.say(f"/plan {goal}")
        assert (await host.gets(plan.StartPlan)).goal == goal


async def test_a_team_at_work_gets_a_new_goal_only_on_a_tap(chat, host):
    await started(chat, host)
    await chat.say("/team use the blue logo")
    card = await chat.sees("already has a goal")
    await chat.press(card, "Tell the lead")
    assert (await host.gets(Prompt)).text == "use the blue logo"
    assert len(host.got(team.StartTeam)) == 1
    await chat.press(card, "Replace the goal")
    assert [(await host.gets(team.StartTeam)).team for _ in range(2)] == ["", "t1"]


async def test_usage_takes_periods_in_words(chat, host):
    for text, days in {"Today": 1, "month": 30, "last 2 weeks": 14, "最近３天": 3}.items():
        await chat.say(f"/usage {text}")
        assert (await host.gets(ReportUsage)).days == days
