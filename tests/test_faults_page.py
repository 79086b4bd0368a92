"""docs/internals/faults.md names tests in words, and each has to be where it says."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs/internals"


def letters(name):
    return re.sub("[^a-z0-9]", "", name.lower())


def test_every_fault_names_tests_that_exist():
    page = (DOCS / "faults.md").read_text("utf-8")
    rows = re.findall(r"^\| (?!The fault).*", page, re.MULTILINE)
    assert rows
    for row in rows:
        named = re.findall(r"\[([^]]+)\]\((\.\./\.\./tests/[^)]+)\)", row)
        assert named, row
        for name, path in named:
            there = re.findall(r"def test_(\w+)", (DOCS / path).read_text("utf-8"))
            assert letters(name) in map(letters, there), f"no test in {path} is called: {name}"
