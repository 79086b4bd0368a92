"""Deleting a feature that no other needs, and its lines in the wiring, leaves a host that runs."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ALL = " ".join(each.parent.name for each in ROOT.glob("host_agent/features/*/__init__.py"))


@pytest.mark.parametrize(
    "features", ["desktop files mcp_servers schedules terminals", "teams", "plans", ALL]
)
def test_a_host_runs_without(features, tmp_path):
    program = sys.executable, "-m", "tests.host_agent.without_feature", tmp_path
    ran = subprocess.run([*program, *features.split()], cwd=ROOT, capture_output=True, text=True)
    assert ran.stdout.strip() == "it runs", ran.stderr
