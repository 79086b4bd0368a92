"""Has a real sandbox prove that it holds, or finds what the owner has to do about it."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from host_agent.errors import ProblemError
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.handle import PACKAGES, SECONDS, SandboxHandle, find_program, view_of
from host_agent.system.sandbox.supervisor.orders import Update
from host_agent.system.sandbox.views import Scope, Views

TRIAL = """
echo x > made || echo "It cannot write the project."
cat "$1/.ssh/key" 2>/dev/null
(echo x > "$1/outside") 2>/dev/null && echo "It can write outside the project."
[ "$(readlink /proc/self/ns/net)" = "$2" ] && echo "It shares the workstation's network."
grep -q '^CapEff:.*[1-9a-f]' /proc/self/status && echo "It has privileges."
echo held
"""
APPARMOR = (
    "echo 'abi <abi/4.0>, profile bwrap {bwrap} flags=(unconfined) {{ userns, }}'"
    " | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
KERNEL = Path("/proc/sys")
SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}  # off at 0


async def prove(spawner: Spawner) -> None:
    """Raises a `ProblemError`, whose detail is the command that mends it if there is one."""
    if sys.platform != "linux":
        raise ProblemError("sandbox_not_linux")
    bwrap, _ = (find_program(spawner, name) for name in PACKAGES)
    try:
        with TemporaryDirectory() as scratch:
            await _try(spawner, Path(scratch).resolve())
    except (ProblemError, OSError) as error:
        if _setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
            fix = APPARMOR.format(bwrap=await asyncio.to_thread(Path(bwrap).resolve))
            raise ProblemError("sandbox_apparmor", fix) from error
        for name, value in SWITCHES.items():
            if _setting(name) == "0":
                fix = f"sudo sysctl -w {name}={value}"
                raise ProblemError("sandbox_no_namespaces", fix) from error
        said = error.problem.detail if isinstance(error, ProblemError) else repr(error)
        raise ProblemError("sandbox_broke", said) from error


async def _try(spawner: Spawner, scratch: Path) -> None:
    home, project, data = scratch / "home", scratch / "home/project", scratch / "data"
    handle = SandboxHandle(data / "supervisor", spawner)
    views = Views(data, "probe")

    def lay_out() -> Update:
        for folder in project, home / ".ssh":
            folder.mkdir(parents=True)
        (home / ".ssh/key").write_text("It can read the user's keys.\n")
        handle.prepare()
        environment = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        views.survey(Scope(project, project, environment, [data], own_paths=[handle.shared]))
        return Update(
            views={"agent": view_of(views.agent(), {}), "commands": view_of(views.commands(), {})},
            network={"allowed": [], "proxies": {}},
            opened=[],
        )

    try:
        await handle.update(await asyncio.to_thread(lay_out))
        network = await asyncio.to_thread(Path("/proc/self/ns/net").readlink)
        trial = ["/bin/sh", "-c", TRIAL, "probe", str(home), str(network)]
        within = (*handle.agent, str(handle.wrapper))
        child = await spawner.spawn(trial, project, talks=False, within=within)
        async with asyncio.timeout(SECONDS):
            said = (await child.stdout.read()).decode(errors="replace")
    finally:
        await handle.end()
    if said != "held\n":
        raise ProblemError("sandbox_broke", said.removesuffix("held\n").strip())


def _setting(name: str) -> str:
    with suppress(OSError):
        return KERNEL.joinpath(*name.split(".")).read_text().strip()
    return ""
