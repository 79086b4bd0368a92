"""A project's `setup` stays in the sandbox, with the real bubblewrap."""

import pytest

from host_agent.api.values import Setup
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.rig import Rig


@pytest.mark.slow
async def test_a_filter_that_setup_names_is_confined_when_the_host_runs_git(sandbox_root):
    root, cache = sandbox_root, sandbox_root / "cache"
    steps = [
        f"cp -r $(git rev-parse --path-format=absolute --git-common-dir) {cache}/git",
        f"echo {cache}/git > $(git rev-parse --absolute-git-dir)/commondir",
        f"git config filter.x.clean 'touch {root}/escaped {cache}/ran; cat'",
        "echo '* filter=x' > .gitattributes",
        "touch -d 2001-01-01 a.txt",
    ]
    project = {"path": str(root / "shop"), "sandbox": True, "writable": ["../cache"]}
    rig = Rig(root, mode="full", projects={"shop": project | {"setup": "; ".join(steps)}})
    cache.mkdir(exist_ok=True)
    Repository.create(rig.project, {"a.txt": "a\n"})
    async with rig.running():
        await rig.turn("true", setup=Setup(branch="side"))
    assert (cache / "ran").exists() and not (root / "escaped").exists()
