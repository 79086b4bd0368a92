"""System programs that some tests need."""

import os
import shutil

import pytest


def program(name, package):
    """Return the program's path. Without it the test is skipped, or fails in CI."""
    if path := shutil.which(name):
        return path
    missing = f"needs {name}: install the system package {package}"
    return pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
