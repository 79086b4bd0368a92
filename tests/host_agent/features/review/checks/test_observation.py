"""The readers, on what the real tools print here and now."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from host_agent.api.values import Tally
from host_agent.features.review.checks.observation import observe

BIN = Path(sys.executable).parent
NODE_BIN = BIN.parent / "node-tools/node_modules/.bin"

SHOP = {
    "price.py": "import json\n\ndef load(text):\n    return json.loads(text)\n",
    "test_shop.py": """\
import pytest
from price import load

def test_fine(): pass

def test_total():
    print("other.py:99: Noise")
    assert len("ab") == 3

class TestCart:
    @pytest.mark.parametrize("text", ["a - b"])
    def test_load(self, text):
        load(text)

@pytest.fixture
def till():
    raise KeyError("no till")

def test_pay(till): pass
""",
    "test_twin.py": "def test_total():\n    assert '甲' == '乙'\n",
}
FAILURES = [
    ("test_shop.py", 8, "test_shop.py::test_total", "assert 2 == 3"),
    ("price.py", 4, "test_shop.py::TestCart::test_load[a - b]", "Expecting value"),
    ("test_twin.py", 2, "test_twin.py::test_total", "assert '甲' == '乙'"),
    ("test_shop.py", 17, "test_shop.py::test_pay", "no till"),
]


@pytest.fixture
def run(tmp_path):
    def run(command, files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")
        path = os.pathsep.join([str(BIN), str(NODE_BIN), os.defpath])
        done = subprocess.run(
            command.split(),
            cwd=tmp_path,
            env={"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        seen = observe(done.returncode, done.stdout)
        assert seen == observe(done.returncode, done.stdout.replace("\n", "\r\n"))
        assert "\x1b" not in seen.text
        return seen

    return run


def finds(seen, *expected):
    places = [(Path(each.file).name, each.line, each.name) for each in seen.findings]
    assert places == [each[:3] for each in expected], seen.text
    for found, (file, line, name, message) in zip(seen.findings, expected, strict=True):
        assert message in found.message and message in seen.text
        assert f"{file}:{line} {name}".strip() in seen.text


@pytest.mark.parametrize("options", ["", "-q --color=yes --tb=short", "-v --tb=native"])
def test_pytest_gives_each_failure_its_place_in_the_project(run, options):
    seen = run(f"pytest {options}", SHOP)
    finds(seen, *FAILURES)
    failing = "test_total", "TestCart::test_load", "test_pay"
    assert seen.tally == Tally(passed=1, failed=4, failing=failing)
    assert seen.text.startswith("Exit code 1.\nTests: 1 passed, 4 failed.")
    assert "Noise" not in seen.text


def test_pytest_without_tracebacks_or_without_a_summary_still_names_the_tests(run):
    assert [f.name for f in run("pytest --tb=no", SHOP).findings] == [f[2] for f in FAILURES]
    assert {f.line for f in run("pytest -rN", SHOP).findings} == {f[1] for f in FAILURES}


def test_pytest_that_cannot_collect_names_the_cause(run):
    files = {"test_a.py": "\nimport missing", "test_b.py": "import cart", "cart.py": "\n\ndef f(:"}
    finds(
        run("pytest", files),
        ("test_a.py", 2, "test_a.py", "No module named 'missing'"),
        ("cart.py", 3, "test_b.py", "SyntaxError"),
    )


@pytest.mark.parametrize("form", ["full", "concise", "full --color=always"])
def test_ruff(run, form):
    files = {"a.py": "import os\n\nprint(total)\n", "b.py": "a b\n"}
    finds(
        run(f"ruff check --isolated --select F --output-format {form}", files),
        ("a.py", 1, "F401", "`os` imported but unused"),
        ("a.py", 3, "F821", "Undefined name `total`"),
        ("b.py", 1, "invalid-syntax", "statements must be separated"),
    )


def test_ruff_format(run):
    seen = run("ruff format --isolated --check", {"a.py": "x=1\n"})
    finds(seen, ("a.py", 1, "unformatted", "would be reformatted"))


@pytest.mark.slow
@pytest.mark.parametrize("pretty", ["true", "false"])
def test_tsc(run, pretty):
    files = {
        "tsconfig.json": '{"compilerOptions": {"lib": ["es5"]}}',
        "my (cart).ts": 'let total: number = "x";\n\npay();\n',
    }
    finds(
        run(f"tsc --noEmit --pretty {pretty}", files),
        ("my (cart).ts", 1, "TS2322", "not assignable to type 'number'"),
        ("my (cart).ts", 3, "TS2304", "Cannot find name 'pay'"),
    )


@pytest.mark.slow
def test_eslint_and_its_warnings_once_they_fail_the_run(run):
    files = {
        "eslint.config.mjs": 'export default [{rules: {"no-undef": "error", "no-var": "warn"}}]',
        "a.js": "var a;\npay();\n",
        "b.js": "\n\nlet (\n",
    }
    undefined = ("a.js", 2, "no-undef", "'pay' is not defined")
    finds(run("eslint --color", files), undefined, ("b.js", 3, "", "Parsing error"))
    strict = run("eslint --max-warnings 0 a.js", {"a.js": "var a;\n"})
    finds(strict, ("a.js", 1, "no-var", "Unexpected var"))


def test_other_output_keeps_its_head_and_tail():
    seen = observe(2, "".join(f"step {n}\n" for n in range(300_000)) + "10%\r100%\n")
    assert seen.text.startswith("Exit code 2.\nstep 0\n") and "left out" in seen.text
    assert seen.text.endswith("step 299999\n100%") and len(seen.text) < 3000
    assert observe(1, "no disk\n").text == "Exit code 1.\nno disk"
    assert observe(1, " \n").text == "Exit code 1.\nNo output."


def test_many_findings_are_counted_and_a_later_failure_shows(run):
    assert "… and 20 more." in run("ruff check --select F", {"a.py": "f(x)\n" * 15}).text
    assert "no disk" in observe(1, "a.py:1:1: F821 Undefined name `x`\nno disk").text


PIECES = [
    "= FAILURES =",
    "_ a _",
    "E ",
    "FAILED ",
    "a.py",
    ":1",
    ":",
    " ",
    "\n",
    "\r",
    "\x1b[",
    "[",
]


@given(st.lists(st.sampled_from([*PIECES, "1 failed in 1s", "error", " --> ", "x" * 5000])))
def test_any_output_gives_a_short_observation(pieces):
    assert len(observe(1, "".join(pieces)).text) < 12_000
