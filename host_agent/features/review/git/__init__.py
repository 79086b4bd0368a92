"""Runs git in a checkout: with a deadline, without hooks, and without ever prompting.

`plumbing` makes trees and commits, `patches` compares them, `kept_packs` keeps them from `git gc`,
and `sandboxed` and `untrusted` keep it from obeying what a confined agent wrote.
"""

import asyncio
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from host_agent.errors import ProblemError
from host_agent.system.processes import Child, Spawner

SECONDS = 100
LARGEST_OUTPUT = 40_000_000  # bytes
OUR_FOLDER = ".orcalink"  # in a project, for attachments; never part of the work
SETTINGS = (
    f"core.hooksPath={os.devnull}",  # an agent can write hooks, and nobody approved running them
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "pack.threads=1",  # a bundle that is made again has the same bytes
    "submodule.recurse=false",
)
# Without optional locks, `git status` leaves the index as it is.
ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


@dataclass(frozen=True)
class Ran:
    code: int | None  # None if it was ended for writing more than `LARGEST_OUTPUT`
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The items of output that was asked for with `-z`."""
        return os.fsdecode(self.output).split("\0")[:-1]


@dataclass(frozen=True)
class Checkout:
    """A project's place in a working tree. Paths in and out are relative to `root`."""

    spawner: Spawner
    root: Path
    prefix: str  # the project's subfolder with a final slash, or nothing
    index: Path
    git_folder: Path  # the one that all of a repository's worktrees share

    @property
    def folder(self) -> Path:
        return self.root / self.prefix

    @property
    def objects(self) -> Path:
        return self.git_folder / "objects"

    @property
    def stamp(self) -> object:
        """A value that changes when the index or the excludes are written or replaced."""
        index = _stamp(self.index)
        return index and (index, _stamp(self.git_folder / "info/exclude"))

    def is_at(self, folder: Path) -> bool:
        """Whether `locate` would find this working tree from there."""
        real = folder.resolve()
        return real == self.folder and _root_of(real) == self.root and self.index.exists()

    def adding(self, environment: Mapping[str, str]) -> "Checkout":
        """This checkout, with these variables set for git."""
        return replace(self, spawner=self.spawner.adding(environment))

    def using(self, index: Path) -> "Checkout":
        """This checkout, with another index in place of the user's."""
        return replace(self.adding({"GIT_INDEX_FILE": str(index)}), index=index)

    def storing(self, folder: Path, *others: Path) -> "Checkout":
        """This checkout, writing objects to `folder`, and also reading those in `others`."""
        quoted = (re.sub(r'["\\]', r"\\\g<0>", str(each)) for each in (*others, self.objects))
        environment = {
            "GIT_OBJECT_DIRECTORY": str(folder),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(f'"{each}"' for each in quoted),
        }
        return self.adding(environment)

    async def pack(self, base: Path, *revisions: str) -> str:
        """Copies all that these reach, but for what a `^revision` does, to `base`-DIGEST.pack."""
        base.parent.mkdir(parents=True, exist_ok=True)
        fed = "".join(f"{revision}\n" for revision in revisions).encode()
        asked = "pack-objects", "--revs", "--quiet", "--window=0", "--compression=1", str(base)
        return (await _git(self.spawner, self.root, asked, fed, (0,))).text

    async def git(
        self, *arguments: str, feed: Iterable[str] = (), accept: Collection[int | None] = (0,)
    ) -> Ran:
        """Runs git. Each item of `feed` goes to its standard input, with a NUL after it."""
        fed = b"".join(os.fsencode(item) + b"\0" for item in feed)
        return await _git(self.spawner, self.root, arguments, fed, accept)

    async def resolve(self, revision: str) -> str:
        """The object's id, or nothing if there is none."""
        return (await self.git("rev-parse", "--quiet", "--verify", revision, accept=(0, 1))).text

    async def tip(self, branch: str) -> str:
        """The local branch's commit, or nothing if there is no such branch."""
        return await self.resolve(f"refs/heads/{branch}")

    async def status(self, *options: str) -> list[tuple[str, str]]:
        """Git's two letters and the path, for everything that differs."""
        plain = "--porcelain", "-z", "--no-renames", "--untracked-files=all"
        entries = (await self.git("status", *plain, *options)).fields
        return [(e[:2], e[3:]) for e in entries if OUR_FOLDER not in e[3:].split("/")]


async def locate(spawner: Spawner, folder: Path) -> Checkout | None:
    """The folder's checkout. None if it is in no repository, or git is not installed."""
    real = folder.resolve()
    if not (_root_of(real) and spawner.find("git")):
        return None
    spawner = spawner.adding(ENVIRONMENT)
    asked = "rev-parse", "--show-toplevel", "--show-prefix", "--git-path", "index"
    ran = await _git(spawner, real, (*asked, "--git-common-dir"), b"", (0, 128))
    if ran.code != 0:
        return None
    root, prefix, index, common = ran.text.split("\n")
    return Checkout(spawner, Path(root), prefix, real / index, (real / common).resolve())


async def run(spawner: Spawner, folder: Path, command: Sequence[str], fed: bytes = b"") -> Ran:
    child = await spawner.spawn(command, folder, talks=True)
    try:
        async with asyncio.timeout(SECONDS):
            return await _communicate(child, fed)
    except TimeoutError:
        name = Path(command[0]).name
        raise ProblemError("git_too_slow", command=name, seconds=str(SECONDS)) from None
    finally:
        if child.exit_code is None:
            await child.end()


def is_conflict(code: str) -> bool:
    """Whether the two letters of a status mean a conflict."""
    return "U" in code or code in ("AA", "DD")


def is_within(path: str, others: Collection[str]) -> bool:
    """Whether the path is one of the others, or lies in one of them."""
    pure = PurePosixPath(path)
    return any(str(each) in others for each in (pure, *pure.parents))


def link_of(folder: Path) -> Path | None:
    """The git folder that a worktree's or a submodule's `.git` file points to."""
    with suppress(OSError):
        if (file := folder / ".git").is_file():
            named = os.fsdecode(file.read_bytes()).strip().removeprefix("gitdir: ")
            return (folder / named).resolve()
    return None


def readable(path: str) -> str:
    """A file's name as one line of valid text, which it need not be on disk."""
    return os.fsencode(path).decode(errors="replace").replace("\n", "\\n")


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        facts = file.stat()
        return facts.st_ino, facts.st_ctime_ns
    return None


def _root_of(folder: Path) -> Path | None:
    marked = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    return next(marked, None) if folder.is_dir() else None


async def _communicate(child: Child, fed: bytes) -> Ran:
    child.stdin.write(fed)
    child.stdin.close()
    with suppress(ConnectionError):  # it has exited without reading, and its code will say why
        await child.stdin.wait_closed()
    try:
        return Ran(None, await child.stdout.readexactly(LARGEST_OUTPUT), "")
    except asyncio.IncompleteReadError as whole:
        return Ran(await child.wait(), whole.partial, child.last_words)


async def _git(
    spawner: Spawner,
    folder: Path,
    arguments: Sequence[str],
    fed: bytes,
    accept: Collection[int | None],
) -> Ran:
    settings = [word for setting in SETTINGS for word in ("-c", setting)]
    ran = await run(spawner, folder, ["git", *settings, *arguments], fed)
    if ran.code not in accept:
        raise ProblemError("git_failed", ran.errors, command=arguments[0])
    return ran
