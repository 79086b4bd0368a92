"""Green means that a test runner's last run passed."""

import sys
from pathlib import Path

import pytest

from host_agent.api.values import Tally
from host_agent.features.review.checks.runs import Runs, run_in
from tests.host_agent.features.review.repository import Repository
from tests.support.waiting import until

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -p no:cacheprovider"
GREEN = "...  [100%]\n3 passed in 0.01s\n"


def last_of(*later):
    runs = Runs(asks_first=False)
    for command, output, ok in (("pytest", GREEN, True), *later):
        runs.called("call", command, 0)
        runs.finished("call", output, 0, ok=ok)
    return runs.last(0)


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ("pass", "-qq", (2, 0, "")),
        ("assert 0", "-qq | tail -4", (0, 1, "")),
        ("os.kill(os.getpid(), 11)", "-q 2>&1 | tail -3", (0, 0, "broken")),
        ("os._exit(0)", "-q", (0, 0, "broken")),
        ("raise KeyboardInterrupt", "-q | tail", (0, 0, "broken")),
        ("atexit.register(os._exit, 3)", "-q", (0, 0, "broken")),
        ("pass", "-k nothing | tail", (0, 0, "no_tests")),
    ],
)
async def test_real_runs_of_pytest_are_read(host, body, options, expected):
    await host.configure(mode="full")
    suite = f"import atexit, os\ndef test_a(): pass\ndef test_b(): {body}\n"
    (host.project / "test_shop.py").write_text(suite)
    tests = (await host.turn(f"{PYTEST} {options}")).tests
    assert (0 if tests.failed else tests.passed, tests.failed, tests.trouble) == expected


@pytest.mark.parametrize(
    ("command", "output", "trouble"),
    [
        ("uv run pytest | tail", "ImportError while loading conftest '/a/conftest.py'.", "broken"),
        ("pytest -q; pytest -q b | cat", f"{GREEN}..Fatal Python error: Aborted", "broken"),
        ("pytest -q; pytest -q b | cat", f"{GREEN}..", "broken"),
        ("cat old.log; pytest > /dev/null", GREEN, "unknown"),
        ("pytest > out.log", "", "unknown"),
        ("python -m unittest | cat", "Ran 0 tests in 0.000s\n\nOK", "no_tests"),
        ("npx jest | tail", "Test Suites: 1 failed, 2 total\nTests: 2 passed, 2 total", "broken"),
        ("npm test | tail", "No tests found, exiting with code 1", "no_tests"),
        ("pnpm vitest | cat", " Test Files  1 failed (2)\n      Tests  2 passed (2)", "broken"),
        ("yarn test:unit | cat", "      Tests  2 passed (2)\n     Errors  1 error", "broken"),
        ("go test ./...", "ok  \tshop\t0.002s [no tests to run]", "no_tests"),
        ("cargo test | tail", "error: could not compile `shop` (lib test)", "broken"),
        ("cargo test x", "running 0 tests\ntest result: ok. 0 passed; 0 failed;", "no_tests"),
        ("timeout 5 make test | cat", "make: *** [Makefile:2: test] Terminated", "broken"),
    ],
)
def test_a_later_run_that_did_not_pass_replaces_a_green_one(command, output, trouble):
    assert last_of((command, output, True)) == Tally(passed=0, failed=0, trouble=trouble)


@pytest.mark.parametrize(
    "command",
    [
        "cat old.log",
        "grep -h passed pytest.log | tail -1",
        "git log --grep pytest",
        "test -f old.log && cat old.log",
        "pytest --version; cat old.log",
        "pip install pytest",
        "python -c 'print(open(\"old.log\").read())'",
    ],
)
def test_printing_an_old_log_is_no_run(command):
    assert last_of(("pytest", "1 failed in 0.1s", False), (command, GREEN, True)).failed == 1


def test_a_listing_after_a_run_is_not_the_start_of_another():
    output = f"{GREEN}.\n..\nshop.py"
    assert last_of(("pytest -q && ls -a", output, True)) == Tally(passed=3, failed=0)


def test_a_script_is_a_run_once_it_has_printed_counts():
    assert last_of(("./ci.sh", "Out of disk", False)) == Tally(passed=3, failed=0)
    assert last_of(("./ci.sh", GREEN, True), ("./ci.sh", "Out of disk", False)).trouble == "broken"


def test_a_run_may_print_its_own_log_and_be_followed_by_a_linter():
    assert last_of(("pytest > log 2>&1; tail -n 5 log", GREEN, True)) == Tally(passed=3, failed=0)
    assert last_of(("pytest && ruff check", GREEN, False)).trouble == "command_failed"
    assert run_in("cd web && npm run test -- --ci").ends_it


@pytest.mark.parametrize("runner", ["jest", "vitest", "cargo", "go"])
def test_failures_are_counted_whatever_the_exit_code(runner):
    output = (Path(__file__).with_name("outputs") / f"{runner}.txt").read_text("utf-8")
    assert last_of(("make test | cat", output, True)).failed == 1


async def test_a_run_that_is_stopped_did_not_finish(host):
    await host.configure(mode="full")
    suite = "import time\ndef test_a(): open('began', 'w').write('1'); time.sleep(300)\n"
    (host.project / "test_shop.py").write_text(suite)
    turn = await host.prompt(PYTEST)
    await until("the test", lambda: host.read("began"), 60)
    await host.stop(turn)
    assert (await host.ended(turn)).tests.trouble == "broken"


@pytest.mark.parametrize(("then", "stale"), [("| tee log", False), ("; echo >> test_a.py", True)])
async def test_the_counts_say_if_files_changed_after_the_run(host, then, stale):
    await host.configure(mode="full")
    Repository.create(host.project, {"test_a.py": "def test_a(): pass\n"})
    assert (await host.turn(f"{PYTEST} {then}")).tests == Tally(passed=1, failed=0, stale=stale)
