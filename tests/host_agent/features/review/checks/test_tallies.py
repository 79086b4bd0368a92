"""pytest and unittest run here. `outputs/` holds what the other runners really printed."""

import sys
from pathlib import Path

import pytest

from host_agent.api.values import Tally
from host_agent.features.review.checks.observation import read_tests

SUITE = """
import unittest

class Shop(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): pass
    def test_c(self): self.fail("7 passed")
    def test_d(self): self.skipTest("later")
"""


@pytest.mark.parametrize("runner", ["pytest", "pytest -q --color=yes", "unittest"])
async def test_a_turn_ends_with_the_counts_of_its_tests(host, runner):
    await host.configure(mode="full")
    (host.project / "test_shop.py").write_text(SUITE)
    ended = await host.turn(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m {runner}")
    failing = () if runner == "unittest" else ("Shop::test_c",)
    assert ended.tests == Tally(passed=2, failed=1, failing=failing)


@pytest.mark.parametrize(
    ("runner", "passed"), [("jest", 2), ("vitest", 2), ("cargo", 2), ("go-v", 3), ("go", 1)]
)
def test_other_runners_are_read(runner, passed):
    output = (Path(__file__).with_name("outputs") / f"{runner}.txt").read_text("utf-8")
    assert (
        read_tests(output)
        == read_tests(output.replace("\n", "\r\n"))
        == Tally(passed=passed, failed=1)
    )


@pytest.mark.parametrize(
    "output", ["", "no tests ran in 0.01s", "Found 3 errors in 2 files", "All 5 passed, I think."]
)
def test_other_output_has_no_counts(output):
    assert read_tests(output) is None
