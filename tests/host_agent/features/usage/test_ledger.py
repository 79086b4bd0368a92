import asyncio
import io
from collections import deque
from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from PIL import Image
from pydantic import ValidationError

from cards.wording import LANGUAGES, Words
from host_agent.api.events import Noticed, Text, TurnEnded
from host_agent.api.spending import ReportUsage, Total
from host_agent.api.values import Usage
from host_agent.errors import ProblemError
from host_agent.features.guard.breaker import Level
from host_agent.features.guard.observer import ERRORS, LOOP
from host_agent.features.usage import budgets, chart, ledger, remote
from host_agent.features.usage.observer import UsageMeter
from host_agent.features.usage.settings import Budgets
from host_agent.harnesses.protocol import Spent, ToolCall
from host_agent.policy.redaction import Redactor
from host_agent.store import journal, sessions, turns
from host_agent.store.transaction import open_store

TODAY = date.today()
ADA = ledger.Account("t", "s", "ada", TODAY.isoformat(), "shop", "claude", "")
CALL = ToolCall("c", "Bash", "", {})


@pytest.fixture
async def store(rig):
    rig.data.mkdir()
    async with open_store(rig.data, Redactor([])) as store:
        yield store


def ago(days):
    return (TODAY - timedelta(days)).isoformat()


async def book(store, turn, tokens, cost=None, **account):
    usage = Usage(input_tokens=tokens - 1, output_tokens=1, cost_usd=cost)
    await store.run(ledger.record, replace(ADA, turn=turn, **account), usage, None)


async def begin(store, name="t", told=None, **limits):
    """A running turn's meter, on a harness that cannot be steered."""
    turn = turns.TurnRecord(id=name, session="s", person="ada", state="running")
    await store.run(turns.add, turn)
    stops = []
    observed = SimpleNamespace(
        turn=turn, session=ADA, stop=stops.append, steer=lambda _: asyncio.sleep(0, False)
    )
    meter = UsageMeter(store, Budgets(**limits), deque() if told is None else told, observed)
    await meter.equip(None)
    return meter, stops


async def notices(store):
    entries = (await store.run(journal.read, 0)).entries
    return [entry.event.problem.code for entry in entries if isinstance(entry.event, Noticed)]


async def test_each_budget_counts_its_own_turns(store):
    await book(store, "t", 1)
    await book(store, "earlier", 10, day=ago(1))
    await book(store, "remote", 100, session="other")
    await book(store, "bobs", 1000, session="other", person="bob")
    for name, used in {"turn_tokens": 1, "session_tokens": 11, "day_tokens": 101}.items():
        assert (await store.run(budgets.tightest, Budgets(**{name: 5000}), ADA)).used == used


async def test_spend_is_steered_constrained_and_stopped_and_booked_as_it_goes(store):
    meter, stops = await begin(store, turn_tokens=100)
    for tokens in 79, 1, 5, 5, 9:
        await meter.saw(Spent(Usage(output_tokens=tokens)))
    assert not stops and (await store.run(turns.find, "t")).cap == "ask"
    await meter.saw(Spent(Usage(output_tokens=1)))
    assert (await store.run(ledger.usage_of, "t")) == Usage(output_tokens=100)
    ended = await meter.after(TurnEnded(outcome="stopped"))
    assert ended.usage == Usage(output_tokens=100)
    assert [stop.values["limit"] for stop in stops] == ["100 tokens"]
    assert await notices(store) == ["turn_budget_unsteered", "turn_budget_constrained"]


@pytest.mark.parametrize(
    ("lowered", "cap"), [("never", "full"), ("before", "ask"), ("by a later steer", "ask")]
)
async def test_lifting_a_constraint_leaves_a_cap_that_something_else_lowered(store, lowered, cap):
    meter, _ = await begin(store, turn_tokens=100)
    if lowered == "before":
        await store.run(turns.lower_cap, "t", "ask")
    await meter.saw(Spent(Usage(output_tokens=95)))
    if lowered == "by a later steer":
        steer = turns.TurnRecord(id="u", session="s", state="done", steers=True, cap="ask")
        await store.run(turns.add, steer)
    await meter.after(TurnEnded(outcome="stopped"))
    assert (await store.run(turns.find, "t")).cap == cap


async def test_an_answer_may_cross_the_budget_but_no_further_call_or_turn_may(store):
    meter, stops = await begin(store, session_tokens=100)
    await meter.saw(Spent(Usage(input_tokens=140)))  # as the call begins
    await meter.saw(Text(text="Here it is."))
    await meter.saw(Spent(Usage(output_tokens=10)))
    assert not stops
    await meter.saw(CALL)
    assert stops
    with pytest.raises(ProblemError, match="session_budget_stopped"):
        await begin(store, "next", session_tokens=100)


async def test_the_turns_own_usage_has_the_last_word(store):
    meter, _ = await begin(store)
    await meter.saw(Spent(Usage(input_tokens=500)))
    final = Usage(input_tokens=400, cost_usd=0.5)
    assert (await meter.after(TurnEnded(outcome="done", usage=final))).usage == final
    await store.run(meter.ending)
    assert await store.run(ledger.total) == Total(turns=1, tokens=400, cost_usd=0.5)


async def test_an_estimate_stops_a_turn_and_counts_but_is_never_a_price(store):
    await book(store, "priced", 1000, 1.0, day=ago(1))
    await book(store, "another model", 1000, 90.0, day=ago(1), model="large")
    meter, stops = await begin(store, day_usd=2)
    await meter.saw(Spent(Usage(output_tokens=1500)))
    assert not stops
    await meter.saw(Spent(Usage(output_tokens=600)))
    assert stops[0].values.items() >= {("budget", "day_usd"), ("limit", "$2.00"), ("more", "$2.00")}
    assert (await meter.after(TurnEnded(outcome="stopped"))).usage.cost_usd is None
    assert (await store.run(ledger.totals, "day"))[0].cost_usd is None
    with pytest.raises(ProblemError, match="day_budget_stopped"):
        await begin(store, "next", day_usd=2)


async def test_a_session_is_told_once_that_dollars_cannot_hold_its_agent(store):
    await book(store, "cut short, or still at work in its team", 5)
    told = deque()
    for name in "ab":
        meter, _ = await begin(store, name, told, day_usd=1)
        await meter.after(TurnEnded(outcome="done", usage=Usage(input_tokens=5)))
        await store.run(meter.ending)
    assert await notices(store) == ["unpriced"]


async def test_a_turn_on_a_peer_stays_with_the_day_on_which_it_began(store):
    session = sessions.SessionRecord(id="s", project="shop", folder="/", harness="pi", mode="ask")
    await store.run(sessions.save, session)
    turn = turns.TurnRecord(id="t", session="s", person="ada")
    await book(store, "earlier", 80, day=ago(1))
    await book(store, "t", 10, day=ago(1))
    await store.run(remote.book, turn, Usage(input_tokens=20))
    assert await store.run(ledger.totals, "day") == (
        Total(name=ago(1), turns=2, tokens=100, unpriced=2),
    )
    assert await store.run(remote.reached, Budgets(day_tokens=100), turn, Level.STOPPED)


async def test_a_raise_adds_one_allowance_however_often_it_is_asked_and_only_for_its_day(store):
    limits = Budgets(day_tokens=100)
    await book(store, "t", 130)
    for _ in range(2):
        await store.run(budgets.raise_budget, limits, "day_tokens", ADA)
    status = await store.run(budgets.tightest, limits, ADA)
    assert (status.ceiling, status.level) == (230, Level.HEALTHY)
    for other in replace(ADA, day=ago(-1)), replace(ADA, person="bob"):
        assert (await store.run(budgets.tightest, limits, other)).ceiling == 100


async def test_a_card_raises_only_the_limit_that_it_shows(store):
    limits = Budgets(day_tokens=100)
    await book(store, "t", 130)
    shown = (await store.run(budgets.tightest, limits, ADA)).cause.values["ceiling"]
    await store.run(budgets.raise_budget, limits, "day_tokens", ADA, shown)
    await book(store, "u", 100)
    await book(store, "v", 100, day=ago(-1))
    for payer in ADA, replace(ADA, day=ago(-1)):
        with pytest.raises(ProblemError) as refused:
            await store.run(budgets.raise_budget, limits, "day_tokens", payer, shown)
        assert refused.value.problem.code == "later_budget"


async def test_old_turns_are_forgotten(store):
    await book(store, "old", 1, day=ago(401))
    await book(store, "kept", 2, day=ago(400))
    await begin(store)
    assert (await store.run(ledger.total)).tokens == 2


async def test_the_report_sums_by_person_project_and_day_and_keeps_unknown_apart(rig):
    rig.data.mkdir()
    async with open_store(rig.data, Redactor([])) as store:
        await book(store, "a", 100, 0.5)
        await book(store, "b", 200, project="blog", day=ago(6))
        await book(store, "c", 400, person="bob")
        await book(store, "too old", 800, 9, day=ago(7))
    async with rig.running(mode="full"):
        await rig.turn("true", shell=True)
        report = await rig.order(ReportUsage, days=7)
        assert await rig.refusal(ReportUsage, days=7, person="eve") == "not_owner"
    assert report.total == Total(turns=3, tokens=700, cost_usd=0.5, unpriced=2)
    assert [(each.name, each.cost_usd) for each in report.people] == [("bob", None), ("ada", 0.5)]
    assert [(each.name, each.tokens) for each in report.projects] == [("shop", 500), ("blog", 200)]
    assert [each.name for each in report.days] == [ago(0), ago(6)]
    assert Image.open(io.BytesIO(rig.download(report.chart))).format == "PNG"


@pytest.mark.parametrize("most", [20, 999, 1000, 123_456, 7_000_000_000])
def test_the_bars_are_in_proportion(most):
    image = Image.open(io.BytesIO(chart.draw({TODAY - timedelta(1): most // 2, TODAY: most})))
    colour = image.getpixel((800, chart.BOTTOM - 1))
    half, whole = (
        sum(image.getpixel((x, y)) == colour for y in range(chart.HEIGHT)) for x in (370, 800)
    )
    assert whole > 300 and half == pytest.approx(whole / 2, abs=3)


def test_every_step_of_every_cause_is_worded():
    spent = [budgets.BudgetStatus(name, 1, 2, 2).cause for name in Budgets.model_fields]
    for cause in LOOP, ERRORS, *spent:
        for step in "steered", "unsteered", "constrained", "stopped":
            problem = cause.problem(step)
            for language in LANGUAGES:
                assert Words(language)(f"problem.{problem.code}", **problem.values)


@pytest.mark.parametrize("table", [{"day_token": 5}, {"turn_usd": 0}, {"day_usd": float("nan")}])
def test_a_mistyped_budget_is_refused(table):
    with pytest.raises(ValidationError):
        Budgets(**table)
