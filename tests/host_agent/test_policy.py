from pathlib import PurePath

import pytest

from host_agent.api.values import MODES, Action
from host_agent.policy import Situation, judge, rule_for


def situation(kind, target, mode, detail="make", always=()):
    action = Action(kind=kind, tool="Tool", target=target, detail=detail)
    return Situation(action, PurePath(target), PurePath("/shop"), mode, always)


@pytest.mark.parametrize(
    ("kind", "target", "verdicts"),
    [
        ("read", "/shop/a", "allow allow allow allow"),
        ("read", "/shopping/a", "ask ask ask allow"),
        ("edit", "/shop/a", "deny ask allow allow"),
        ("edit", "/shop/.Git/hooks/pre-commit", "deny ask ask allow"),
        ("edit", "/elsewhere/a", "deny ask ask allow"),
        ("command", "/shop", "deny ask ask allow"),
        ("tool", "/shop", "deny ask ask allow"),
    ],
)
def test_each_mode_allows_what_the_docs_say(kind, target, verdicts):
    assert [judge(situation(kind, target, mode)) for mode in MODES] == verdicts.split()


def test_a_granted_rule_does_not_lift_plan_mode():
    assert judge(situation("command", "/shop", "ask", always=["$ make"])) == "allow"
    assert judge(situation("command", "/shop", "plan", always=["$ make"])) == "deny"


@pytest.mark.parametrize("command", ["a\nb", "x" * 300, "ls \u202e"])
def test_always_is_not_offered_for_a_rule_that_cannot_be_read_at_a_glance(command):
    assert rule_for(situation("command", "/shop", "ask", command)) == ""
