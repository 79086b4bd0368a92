"""Settings that run the real harness binaries against the scripted model, in a scratch home."""

import os
from importlib import import_module
from pathlib import Path

MODEL_KEY = "sk-invented-for-tests-0123456789"


def bare_environment(home):
    """All the environment that a host under test gets."""
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}


def agents():
    """The modules of `agents/`, by name. The harness contract suite runs on each.

    One has `table(model, home)`, its `[host.harnesses.NAME]` table, and `LACKS`, the names of
    what that harness cannot do. Unless that has "providers", it also has `log_in(model, home)`
    and `delegate(task)`, the steps that hand a task to a subagent.
    """
    names = sorted(path.stem for path in Path(__file__).with_name("agents").glob("*.py"))
    return {name: import_module(f"tests.support.agents.{name}") for name in names}
