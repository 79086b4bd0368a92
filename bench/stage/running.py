"""`orcalink up` on a git project that has uncommitted work, as projects usually do."""

import asyncio
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from bench.stage.chat import TimedChat
from tests.support.deployment import ORCALINK, Deployment
from tests.support.model import scripted_model

UNPACED = sys.executable, "-P", str(Path(__file__).with_name("unpaced.py"))


@asynccontextmanager
async def deployment(folder: Path, folders: int = 10, files: int = 10) -> AsyncIterator[Deployment]:
    """In the default mode. The project has that many files in each of its folders."""
    async with scripted_model() as model, TimedChat() as chat:
        orcalink = Deployment(folder, model, chat)
        del orcalink.host["mode"]
        _make_project(orcalink, folders, files)
        yield orcalink


@asynccontextmanager
async def running(orcalink: Deployment, *, paced: bool) -> AsyncIterator[psutil.Process]:
    """Yields as soon as the process exists. If anything fails, its log is shown."""
    orcalink.configure("up", orcalink.gateway | {"host": orcalink.host})
    command = [*([ORCALINK] if paced else UNPACED), "up", "--config", orcalink.folder / "up.toml"]
    with (orcalink.folder / "up.log").open("w") as log:
        process = psutil.Popen(
            command, env=orcalink.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield process
    except Exception as error:
        error.add_note(orcalink.log("up"))
        raise
    finally:
        process.terminate()
        await asyncio.to_thread(process.wait)


def cpu_seconds(process: psutil.Process) -> float:
    """With that of its children that have ended, such as git."""
    return sum(process.cpu_times()[:4])


def _make_project(orcalink: Deployment, folders: int, files: int) -> None:
    project = orcalink.project
    for part in range(folders):
        (project / f"part{part}").mkdir()
        for number in range(files):
            (project / f"part{part}/file{number}.py").write_text(f"NAME = {number}\n" * 100)
    author = "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "gc.auto=0"
    for arguments in (("init",), ("add", "."), (*author, "commit", "-m", "Start")):
        git = ["git", *arguments]
        subprocess.run(git, cwd=project, env=orcalink.environment, check=True, capture_output=True)
    (project / "part0/file0.py").write_text("NAME = 'changed'\n")
    (project / "notes.txt").write_text("Untracked.\n")
