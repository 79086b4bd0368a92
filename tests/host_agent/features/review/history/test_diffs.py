"""Which turns and files a diff shows, and what it keeps to itself."""

from host_agent.api.review import ShowDiff, Undo
from tests.host_agent.features.review.repository import counts


async def listed(host, *paths, **fields):
    diff = await host.order(ShowDiff, paths=paths, **fields)
    return diff.refusal.code if diff.refusal else sorted(counts(diff.changes))


async def test_paths_are_read_as_people_type_them(repo, host):
    await host.turn("echo 1 > earlier")
    await host.turn("mkdir -p src/ui; touch README.md src/a.py src/ui/b.py src2 'my notes' a.py")
    for typed, meant in {
        ("a.py",): ["a.py"],
        ("Readme.MD.",): ["README.md"],
        ("./src/",): ["src/a.py", "src/ui/b.py"],
        ("SRC\\ui", "src2"): ["src/ui/b.py", "src2"],
        ("b.py",): ["src/ui/b.py"],
        ("*.py",): ["a.py", "src/a.py", "src/ui/b.py"],
        ("my", "notes"): ["my notes"],
        (str(repo.folder / "src2"),): ["src2"],
        ("earlier",): ["earlier"],
        ("a.txt",): "no_such_change",
    }.items():
        assert await listed(host, *typed) == meant
    diff = await host.order(ShowDiff, paths=("src2", "typo"))
    assert diff.unmatched == ("typo",) and b"README" not in host.download(diff.patch)


async def test_the_whole_session_is_its_own_work_that_still_stands(repo, host):
    repo.commit({"long": "".join(f"{n}\n" for n in range(10, 30))})
    await host.turn("sed -i s/10/first/ long; echo 1 > kept; echo 1 > passing")
    repo.write({"long": host.read("long").replace("20", "mine"), "notes": "mine\n"})
    await host.turn("echo 1 > other", session="other")
    await host.turn("sed -i s/29/second/ long; rm passing")
    await host.turn("echo 1 > undone")
    await host.order(Undo)
    diff = await host.order(ShowDiff, whole_session=True)
    assert counts(diff.changes) == {"kept": (1, 0), "long": (2, 2)}
    assert b"+mine" not in host.download(diff.patch)
    assert await listed(host, "kept", whole_session=True) == ["kept"]


async def test_credentials_and_what_rules_deny_are_named_but_not_shown(repo, rig):
    repo.commit({"private/plan": "HUSH\n", "id.pem": "HUSH HUSH\n"})
    (repo.folder / "change").write_text(
        "echo HUSH >> private/plan; mv id.pem harmless; echo HUSH > .env.local; echo 2 > a.txt"
    )
    async with rig.running():
        await rig.turn("sh change")
    async with rig.running(
        projects={"shop": {"path": str(repo.folder), "deny": ["read private/"]}}
    ):
        for fields in ({}, {"whole_session": True}):
            diff = await rig.order(ShowDiff, **fields)
            assert diff.withheld == (".env.local", "harmless", "id.pem", "private/plan")
            assert list(counts(diff.changes)) == ["a.txt"]
            assert "HUSH" not in diff.model_dump_json() + rig.download(diff.patch).decode()
        diff = await rig.order(ShowDiff, paths=("harmless",))
        assert (diff.withheld, diff.hunks, diff.patch) == (("harmless",), (), None)
