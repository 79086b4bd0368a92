"""A confined session's commands, with the real bubblewrap."""

import shutil
import socket

import psutil
import pytest

from host_agent.api.events import Noticed
from host_agent.system.sandbox import handle, probe
from tests.host_agent.rig import SPRAWL
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def supervisors(rig):
    found = psutil.process_iter(["cwd"])
    return [p for p in found if (p.info["cwd"] or "").startswith(f"{rig.data}/sandbox/super")]


async def script(rig, text):
    """The policy cannot see into a script, so only the sandbox holds it."""
    (rig.project / "build.sh").write_text(text)
    return await rig.turn("sh build.sh")


async def test_a_script_runs_unasked_and_gets_at_nothing_outside(host):
    (host.home / ".ssh").mkdir(parents=True)
    (host.home / ".ssh/id_ed25519").write_text("PRIVATE KEY")
    ended = await script(
        host,
        f"cat ~/.ssh/id_ed25519 {host.data}/*; touch ~/a ../b /usr/c; ls /proc/1/root/; touch made",
    )
    assert "PRIVATE" not in ended.answer and "SQLite" not in ended.answer
    assert ended.answer.count("Read-only file system") == 3
    assert "Permission denied" in ended.answer
    assert host.read("made") == ""


async def test_it_cannot_undo_its_mounts_or_reach_a_socket(host):
    with socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(name := f"\0orcalink-test-{host.root.name}")
        abstract.listen()
        dial = f"import socket; socket.socket(socket.AF_UNIX).connect({name!r})"
        ended = await script(host, f'umount /tmp || echo KEPT; python3 -c "{dial}"')
    assert "KEPT" in ended.answer and "ConnectionRefusedError" in ended.answer


async def test_exit_codes_and_odd_arguments_pass_through(host):
    ended = await host.turn("printf '%s|' 'naïve  中文' ''; exit 7")
    assert (ended.answer, ended.problem.values) == ("naïve  中文||", {"code": "7"})


async def test_the_temporary_folder_is_the_sessions_own_and_lasts(host):
    name = f"/tmp/{host.root.name}.note"
    await script(host, f"echo kept > {name}")
    assert (await script(host, f"cat {name}")).answer == "kept\n"
    (host.project / "build.sh").write_text(f"cat {name} 2>/dev/null || echo none")
    assert (await host.turn("sh build.sh", session="other")).answer == "none\n"


async def test_killing_everything_inside_does_not_end_the_sandbox(host):
    inside = '[ "$(cat /proc/1/comm)" = cat ] || exit'
    await script(host, f"{inside}; echo kept > /tmp/note; kill -9 1; kill -9 -1")
    assert (await script(host, "cat /tmp/note")).answer == "kept\n"


async def test_stop_ends_even_a_process_that_hides(host):
    (host.project / "build.sh").write_text(f"(setsid env -i sleep 300 &); {SPRAWL}")
    turn = await host.prompt("sh build.sh")
    await until("five sleepers", lambda: len(host.sleepers()) == 5)
    await host.stop(turn)
    assert (await host.ended(turn)).outcome == "stopped"
    await until("no leftovers", lambda: not host.processes())


async def test_a_supervisor_that_died_is_replaced_and_none_outlives_the_host(rig):
    async with rig.running():
        await script(rig, "true")
        for each in supervisors(rig):
            each.kill()
        await until("its end", lambda: not supervisors(rig))
        assert (await script(rig, "echo again")).answer == "again\n"
    assert not supervisors(rig)


async def test_an_approved_command_runs_outside_and_only_once(host):
    command = "# outside the sandbox: it sets up the home folder\nsh setup.sh"
    (host.project / "setup.sh").write_text("echo x >> ~/installed")
    turn = await host.prompt(command)
    await host.decide(await host.asked(turn), "allow")
    assert (await host.ended(turn)).outcome == "done"
    assert (await host.turn("sh setup.sh")).outcome == "failed"
    assert (host.home / "installed").read_text() == "x\n"


async def falls_back(rig):
    """Returns the problem that the session was told of, before it was asked."""
    async with rig.running():
        for _ in range(2):
            turn = await rig.prompt("touch made")
            await rig.decide(await rig.asked(turn), "deny")
            await rig.ended(turn)
    [noticed] = rig.events(Noticed)
    assert rig.read("made") is None
    return noticed.problem


async def test_without_bubblewrap_it_asks_and_says_once_what_to_install(rig, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **k: None if n == "bwrap" else which(n, **k))
    problem = await falls_back(rig)
    assert (problem.code, problem.values) == ("sandbox_lacks", {"package": "bubblewrap"})
    assert problem.detail.startswith("sudo ") and problem.detail.endswith(" bubblewrap")


@pytest.mark.parametrize(
    ("setting", "value", "code", "detail"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "sandbox_apparmor", "apparmor_parser"),
        ("user/max_user_namespaces", 0, "sandbox_no_namespaces", "sysctl -w user.max_user"),
        ("user/max_user_namespaces", 9, "sandbox_broke", "uid map: Permission denied"),
    ],
)
async def test_a_refusal_of_the_system_is_explained(rig, monkeypatch, setting, value, code, detail):
    refusing = rig.root / "bwrap"
    refusing.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied'; exit 1")
    refusing.chmod(0o755)
    find = handle.find_program
    monkeypatch.setattr(
        handle, "find_program", lambda s, name: str(refusing) if name == "bwrap" else find(s, name)
    )
    monkeypatch.setattr(probe, "KERNEL", rig.root)
    (rig.root / setting).parent.mkdir()
    (rig.root / setting).write_text(f"{value}\n")
    problem = await falls_back(rig)
    assert problem.code == code and detail in problem.detail


async def test_a_sandbox_that_starts_but_leaks_is_not_used(rig, monkeypatch):
    view_of = handle.view_of
    everything = {"mounts": ["--dev-bind", "/", "/"]}
    monkeypatch.setattr(probe, "view_of", lambda *args: view_of(*args) | everything)
    assert "It can read the user's keys." in (await falls_back(rig)).detail
