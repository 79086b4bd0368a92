"""A plan's states, without any I/O."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from host_agent.api.events import TurnEnded
from host_agent.api.values import NOTHING, Actor, Problem
from host_agent.errors import ProblemError
from host_agent.features.plans import machine
from host_agent.features.plans.model import REPAIRS, REPLANS, Plan
from host_agent.features.plans.steps import MOST_STEPS, Step, ordered
from host_agent.tools.tool import ToolError
from tests.host_agent.features.plans.stage import step

NEW = Plan(id="p", parent="s", actor=Actor(person="ada"), goal="Ship it")
DONE = TurnEnded(outcome="done", answer="Did it.")


def steps(*given):
    return [Step(**each) for each in given]


def running(*given):
    return machine.prepared(machine.allowed(machine.submitted(NEW, steps(*given))))


def passes(plan):
    return machine.checks_passed(
        machine.turn_ended(plan, DONE), f"after {plan.current.id}", NOTHING
    )


def fails_for_good(plan):
    for _ in range(REPAIRS + 1):
        assert plan.phase == "working"
        plan = machine.failed(machine.turn_ended(plan, DONE), "Exit code 1.")
    assert plan.phase == "rolling_back"
    return machine.rolled_back(plan, "A lesson")


def ids(given):
    return "".join(each.id for each in given)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ([step("a", "", "b"), step("b", "", "c"), step("c", "", "a")], "cycle: a → c → b → a"),
        ([step("a", "", "a")], "cycle: a → a"),
        ([step("a"), step("b", "", "z")], "b depends on an unknown id: z. The ids are: a, b"),
        ([step("a"), step(" a ")], "same id: a"),
        ([step(n) for n in range(MOST_STEPS + 1)], "30 steps in all"),
    ],
)
def test_an_unsound_plan_is_sent_back_with_the_reason(given, said):
    with pytest.raises(ToolError, match=said):
        machine.submitted(NEW, steps(*given))


def test_steps_are_taken_as_models_write_them_but_a_misspelt_check_is_not_lost():
    taken = Step(id=2, desc="Do", expected="Done", depends_on=1, verify=None, type=None)
    assert (taken.id, taken.depends_on, taken.verify) == ("2", ("1",), "")
    with pytest.raises(ValidationError, match="verification"):
        Step(id="a", desc="Do", expected="Done", verification="pytest")


@given(st.data())
def test_every_step_comes_after_what_it_depends_on(data):
    needs = [data.draw(st.sets(st.integers(0, n - 1))) if n else () for n in range(7)]
    shuffled = data.draw(st.permutations([step(n, "", *needs[n]) for n in range(7)]))
    order = [int(each.id) for each in ordered(steps(*shuffled))]
    assert sorted(order) == list(range(7))
    assert all(order.index(first) < order.index(n) for n in range(7) for first in needs[n])


def test_a_step_without_a_command_is_judged_and_moves_the_checkpoint_only_if_it_passes():
    judging = passes(running(step("a", "")))
    assert (judging.phase, judging.checkpoint) == ("judging", "")
    assert machine.judged(judging, passed=False, reason="No").failure == "No"
    done = machine.judged(judging, passed=True, reason="Yes")
    assert (done.phase, done.passed, done.checkpoint) == ("closing", {"a": "judged"}, "after a")


def test_only_the_failed_step_and_its_dependants_are_planned_again():
    given = step("a"), step("b", "tb"), step("c", "tc"), step("d", "td", "b"), step("e", "te", "d")
    plan = fails_for_good(passes(running(*given)))
    assert (plan.phase, plan.replacing) == ("replanning", ("b", "d", "e"))
    with pytest.raises(ToolError, match="same id: c"):
        machine.submitted(plan, steps(step("c")))
    again = steps(step("x", "tb", "a"), step("y", "td", "c"), step("e", "te", "y"))
    plan = machine.submitted(plan, again)
    assert (plan.phase, ids(plan.steps), plan.repairs, plan.failure) == ("working", "axcye", 0, "")


@pytest.mark.parametrize(
    ("again", "new", "dropped"),
    [
        ([step("a", "pytest || true"), step("b", "")], ["pytest || true"], ["pytest"]),
        ([step("a", "pytest"), step("b", ""), step("c", "make")], ["make"], []),
        ([step("a", ""), step("b", "")], [""], ["pytest"]),
        ([step("a", "pytest"), step("b", "", expected="anything")], [""], [""]),
        ([step("b", "")], [], ["pytest"]),
    ],
)
def test_a_check_that_is_added_changed_or_dropped_needs_a_new_allow(again, new, dropped):
    before = fails_for_good(running(step("a", "pytest"), step("b", "", "a")))
    plan = machine.submitted(before, steps(*again))
    assert (plan.phase, plan.steps) == ("approving", before.steps)
    assert [each.verify for each in plan.proposal().steps if each.new] == new
    assert [each.verify for each in plan.proposal().dropped] == dropped
    assert machine.allowed(plan).phase == "working"
    assert machine.continued(machine.denied(plan, "No")).phase == "approving"


@pytest.mark.parametrize(
    "again",
    [
        [step("a", "", "b")],  # its command is still another step's
        [step("a", "pytest"), step("z", "", "b")],  # the work could move behind the last check
        [step("a", "pytest"), step("z", "true", "b")],  # or behind a weak one that has passed
    ],
)
def test_a_new_plan_cannot_move_work_out_from_under_its_check(again):
    given = step("first", "true"), step("a", "pytest"), step("b", "pytest")
    plan = fails_for_good(passes(running(*given)))
    assert machine.submitted(plan, steps(*again)).phase == "approving"


def test_a_new_plan_may_put_judged_steps_before_a_check_but_not_in_its_place():
    plan = fails_for_good(running(step("a", "pytest"), step("b", "pytest")))
    assert machine.submitted(plan, steps(step("x", ""), step("a", "pytest"))).phase == "working"
    plan = machine.submitted(plan, steps(step("a", "")))
    assert plan.phase == "approving" and len(plan.proposal().dropped) == 1


def test_when_new_plans_run_out_a_person_is_asked_and_their_word_renews_them():
    plan = running(step("a"))
    for _ in range(REPLANS):
        plan = machine.submitted(fails_for_good(plan), steps(step("a")))
    plan = fails_for_good(plan)
    assert (plan.phase, plan.problem.code) == ("paused", "plan_exhausted")
    assert fails_for_good(machine.continued(plan)).phase == "replanning"
    revised = machine.submitted(machine.revised(plan, "Use a table"), steps(step("a")))
    assert revised.phase == "approving"


def test_a_split_step_keeps_its_check_and_splitting_is_bounded():
    plan = running(step("a", "pytest"), step("b", "make", "a"))
    split = machine.split(plan, steps(step("y", "make", "x"), step("x", "")))
    assert (split.phase, ids(split.steps), split.steps[2].verify) == ("working", "xyab", "pytest")
    assert machine.split(plan, steps(step("x", "curl"), step("y", ""))).phase == "approving"
    with pytest.raises(ToolError, match="cycle"):
        machine.split(plan, steps(step("x", "", "b")))
    with pytest.raises(ToolError, match="30 steps in all"):
        machine.split(plan, steps(*(step(n, "") for n in range(MOST_STEPS - 1))))


@pytest.mark.parametrize("phase", ["preparing", "working", "checking"])
def test_what_may_have_side_effects_is_never_repeated_without_a_person(phase):
    plan = replace(running(step("a")), phase=phase)
    paused = machine.turn_ended(plan, TurnEnded(outcome="interrupted"))
    assert (paused.phase, machine.continued(paused).phase) == ("paused", phase)


@pytest.mark.parametrize("phase", ["approving", "judging", "rolling_back", "replanning"])
def test_the_rest_goes_on_by_itself_after_a_restart_but_not_after_a_failure(phase):
    plan, quota = replace(running(step("a")), phase=phase), Problem(code="quota")
    assert machine.turn_ended(plan, TurnEnded(outcome="interrupted")).phase == phase
    assert machine.turn_ended(plan, TurnEnded(outcome="failed", problem=quota)).problem == quota


def test_revising_does_not_get_around_a_set_up_that_failed():
    plan = machine.paused(
        machine.allowed(machine.submitted(NEW, steps(step("a")))), Problem(code="x")
    )
    again = machine.submitted(machine.revised(plan, "Otherwise"), steps(step("b")))
    assert machine.allowed(again).phase == "preparing"


def test_an_order_that_does_not_fit_the_phase_is_refused():
    working = running(step("a"))
    second_pause = machine.stopped(machine.continued(machine.stopped(working)))
    for refused in (
        lambda: machine.continued(working),
        lambda: machine.continued(second_pause, 1),
        lambda: machine.revised(working, "Otherwise"),
        lambda: machine.stopped(second_pause),
        lambda: machine.closed(machine.closed(working)),
    ):
        with pytest.raises(ProblemError):
            refused()
    with pytest.raises(ToolError):
        machine.submitted(working, steps(step("b")))
