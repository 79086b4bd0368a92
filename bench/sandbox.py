"""What the sandbox adds to a command: `bash -c true`, inside a session's and outside, in turns."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench.figure import Figure
from host_agent.system.processes import Spawner, open_spawner
from tests.host_agent.rig import Rig

COMMANDS = 200


async def milliseconds(spawner: Spawner, folder: Path, within: Sequence[str]) -> float:
    start = time.perf_counter()
    child = await spawner.spawn(["bash", "-c", "true"], folder, talks=False, within=within)
    assert await child.wait() == 0
    return (time.perf_counter() - start) * 1000


async def measure(folder: Path) -> list[Figure]:
    rig, inside, outside = Rig(folder, mode="confined"), [], []
    async with rig.running(), open_spawner(folder, {"PATH": "/usr/bin:/bin"}) as spawner:
        await rig.turn("true")
        [wrapper] = map(str, rig.data.glob("sandbox/supervisors/*/shared/run"))
        for _ in range(COMMANDS):
            inside.append(await milliseconds(spawner, rig.project, [wrapper]))
            outside.append(await milliseconds(spawner, rig.project, []))
    added = median(inside) - median(outside)
    beside = f"{median(inside):.1f} ms against {median(outside):.1f} ms"
    return [Figure("The sandbox adds to a command, p50", added, "ms", 20, beside)]
