"""A short run of the crash test, through its command line."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_kills_cuts_and_a_failing_platform_lose_and_repeat_nothing(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", "bench.chaos", "--kills=10", "--seed=1", "--claude=0"],
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
    ) as run:
        try:
            report, _ = run.communicate()
        finally:
            run.terminate()  # which, unlike a kill, lets it end its own processes
    assert run.returncode == 0, report
    assert int(re.search(r"(\d+) kills\n", report)[1]) >= 10
