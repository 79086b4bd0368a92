"""What `orcalink doctor` says of the sandbox."""

import shutil

import pytest

from host_agent.settings import HostSettings
from orcalink.setup.checks import check_features
from tests.support.harnesses import bare_environment
from tests.support.programs import program


async def said(root, project=(), **table):
    settings = HostSettings(projects={"shop": {"path": str(root), **dict(project)}}, **table)
    found = check_features(settings, bare_environment(root / "home"))
    return [f"{each.level} {each.text}" async for subject, each in found if subject == "sandbox"]


@pytest.fixture
def no_bubblewrap(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **k: None if n == "bwrap" else which(n, **k))


@pytest.mark.slow
async def test_by_default_it_tries_one(tmp_path):
    program("bwrap", "bubblewrap")
    assert await said(tmp_path) == ["ok It holds, so commands run in it without asking."]


async def test_without_bubblewrap_it_gives_the_command_that_installs_it(tmp_path, no_bubblewrap):
    [line] = await said(tmp_path)
    assert line.startswith("fail There is no sandbox") and line.endswith(" install bubblewrap")


async def test_settings_that_use_none_are_not_told_to_mend_it(tmp_path, no_bubblewrap):
    assert await said(tmp_path, {"sandbox": False}) == []
    assert await said(tmp_path, max_mode="auto") == []
