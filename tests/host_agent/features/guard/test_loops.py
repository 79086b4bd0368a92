import itertools

import pytest

from host_agent.features.guard.breaker import FORGIVEN_AFTER, Breaker, Level
from host_agent.features.guard.failures import MOST_FAILURES, FailureStreak
from host_agent.features.guard.loops import ToolLoopGuard
from host_agent.harnesses.protocol import ToolCall, ToolResult


def run(command, output="", ok=True, **more):
    return "Bash", {"command": command, **more}, output, ok


def edit(number):
    return "Edit", {"file_path": "a.py", "new_string": str(number)}, "Edited.", True


def steps(calls, apart=3, **options):
    """The numbers of the calls at which a breaker rises. `apart` is seconds, or a cycle of them."""
    guard, breaker, rises = ToolLoopGuard(**options), Breaker(), []
    times = itertools.accumulate(itertools.cycle(apart if isinstance(apart, list) else [apart]))
    for number, (tool, arguments, output, ok) in enumerate(calls, 1):
        guard.called(ToolCall(str(number), tool, "", arguments))
        verdict = guard.finished(ToolResult(str(number), ok, output), next(times))
        if verdict == "looping" and breaker.trouble():
            rises.append(number)
        elif verdict == "working":
            breaker.calm()
    return rises


def test_identical_calls_are_steered_constrained_and_stopped_by_count():
    assert steps([run("ls")] * 40) == steps([run("ls")] * 40, apart=0) == [4, 10, 16]


def test_a_new_caption_or_key_order_does_not_hide_a_repeat():
    assert steps([run("ls", description=f"try {n}") for n in range(4)]) == [4]
    either = [("Grep", {"a": 1, "b": 2}, "", True), ("Grep", {"b": 2, "a": 1}, "", True)]
    assert steps(either * 2) == [4]


def test_ping_pong_and_short_cycles_are_loops_whatever_their_output():
    assert steps([run("ab"[n % 2], str(n)) for n in range(40)]) == [12, 18, 24]
    assert steps([run("abc"[n % 3], str(n)) for n in range(40)]) == [16, 22, 28]


@pytest.mark.parametrize("apart", [0, 1, 5, [1, 1, 3], [1] * 9 + [3]])
@pytest.mark.parametrize("bursts", [False, True])
@pytest.mark.parametrize("output", [lambda n: "same", str])
def test_the_turn_is_stopped_before_the_30th_identical_call(apart, bursts, output):
    rises = steps([run("date", output(n)) for n in range(40)], apart, calls_in_bursts=bursts)
    assert len(rises) == 3 and rises[-1] < 30


def test_a_burst_is_excused_only_if_it_is_declared_and_fast():
    burst = [run("cat status")] * 16
    assert steps(burst, apart=1.9, calls_in_bursts=True) == []
    assert steps(burst, apart=2, calls_in_bursts=True) == steps(burst, apart=1.9) == [4, 10, 16]


@pytest.mark.parametrize(("novel", "rises"), [(0, [128]), (12, [128]), (13, [])])
def test_a_wide_rotation_is_a_loop_once_nine_tenths_of_the_window_are_familiar(novel, rises):
    rotation = [run(f"cat {n % 20}") for n in range(128 - novel)]
    assert steps([*map(edit, range(novel)), *rotation]) == rises


def test_a_wide_rotation_whose_results_change_is_work():
    assert steps([run(f"cat {n % 20}", str(n)) for n in range(300)]) == []


@pytest.mark.parametrize("apart", [0, 3, [45, 3, 3], [3, 45, 3]])
def test_an_edit_and_test_cycle_is_work_even_if_the_tests_fail_alike(apart):
    cycle = [(edit(n), run("pytest", "1 failed", ok=False), run("ruff")) for n in range(200)]
    assert steps(itertools.chain(*cycle), apart) == []


@pytest.mark.parametrize(
    ("calls", "apart"),
    [
        ([("TaskOutput", {"task_id": "1"}, "running", True)], 10),
        ([run("sleep 10 && gh run view", "pending")], 10),
        ([run("tail -n 5 build.log", "compiling")], 10),
        ([run("sleep 10"), run("curl localhost", "refused", ok=False)], 10),
        ([run("gh run view", "pending")], 30),
    ],
)
def test_waiting_is_excused_until_nothing_has_changed_for_an_hour(calls, apart):
    rises = steps(calls * 500, apart)
    assert len(rises) == 3 and 3600 <= rises[0] * apart < 3700


def test_waiting_between_repeats_does_not_wipe_their_history():
    wait = "TaskOutput", {}, "running", True
    assert len(steps([wait, run("ls"), run("ls"), run("ls")] * 20)) == 3


def test_a_result_without_a_call_counts_for_nothing():
    guard = ToolLoopGuard()
    assert {guard.finished(ToolResult("?", True, ""), 0) for _ in range(40)} == {"waiting"}


def test_a_warning_wears_off_and_a_constraint_does_not():
    for level, then in (Level.STEERED, Level.STEERED), (Level.CONSTRAINED, Level.STOPPED):
        breaker = Breaker()
        breaker.reach(level)
        for _ in range(FORGIVEN_AFTER):
            breaker.calm()
        assert breaker.trouble() == then


def test_a_streak_is_failed_tries_in_a_row_and_calls_side_by_side_are_one_try():
    gauge = FailureStreak()

    def fail(times):
        return [gauge.called() or gauge.finished(ok=False) for _ in range(times)]

    assert fail(MOST_FAILURES) == [False] * (MOST_FAILURES - 1) + [True]
    gauge.finished(ok=True)
    for _ in range(20):
        gauge.called()
    assert not any(gauge.finished(ok=False) for _ in range(20))
    assert not any(fail(MOST_FAILURES - 2))
