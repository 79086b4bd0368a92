"""Sessions that start together make their worktrees side by side."""

import asyncio

from host_agent.api.values import Setup
from host_agent.features.review.git import Checkout
from host_agent.features.review.git.shared import SharedLooks
from host_agent.features.review.worktrees.contents import copying


async def test_each_gets_the_users_edits_and_none_waits_for_anothers_copy(repo, host, monkeypatch):
    names, fill = ["one", "two", "three", "four"], copying.fill
    together = asyncio.Barrier(len(names))

    async def once_all_copy(*given, **more):
        await together.wait()
        await fill(*given, **more)

    monkeypatch.setattr(copying, "fill", once_all_copy)
    repo.write({"a.txt": "edited\n", "new.txt": "new\n", ".env": "key\n"})
    command = "git branch --show-current; git status --short; cat a.txt .env"
    keys = [await host.prompt(command, session=n, setup=Setup(branch=n)) for n in names]
    for name, key in zip(names, keys, strict=True):
        assert (await host.ended(key)).answer == f"{name}\n M a.txt\n?? new.txt\nedited\nkey\n"


async def test_a_look_is_shared_only_by_those_who_asked_before_it_began(tmp_path):
    looks, checkout, reads = SharedLooks(), Checkout(None, tmp_path, "", tmp_path, tmp_path), []

    async def read(_checkout):
        reads.append(number := len(reads))
        await asyncio.sleep(0)
        return number

    assert await asyncio.gather(*(looks.at(checkout, read) for _ in range(4))) == [0, 1, 1, 1]
    assert await looks.at(checkout, read) == 2
