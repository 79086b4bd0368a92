"""A wheel and a git URL, each installed away from the checkout, do the main job.

The new environment borrows this one's libraries, so that nothing is downloaded.
"""

import ast
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import aiohttp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.agents import pi
from tests.support.model import Say, Shell
from tests.support.programs import program
from tests.support.waiting import free_port, until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
OFFLINE = "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"
WHERE_FROM = """
import importlib, importlib.metadata, sys
for entry in importlib.metadata.distribution("orcalink").entry_points:
    entry.load()
for name in sys.argv[1:]:
    print(importlib.import_module(name).__file__)
print(*sys.path, sep="\\n")
"""


def run(orcalink, *command):
    done = subprocess.run(
        command, cwd=orcalink.folder, env=orcalink.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def clone(orcalink):
    """The files that a commit of this checkout would hold."""
    source, git = orcalink.folder / "source", program("git", "git")
    listing = [git, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run(orcalink, git, "-C", source, *step)
    return source


def wheel(orcalink, source):
    run(orcalink, sys.executable, "-m", "pip", "wheel", *OFFLINE, source)
    return next(orcalink.folder.glob("orcalink-*.whl"))


def git_url(_orcalink, source):
    return f"git+{source.as_uri()}"


def install(orcalink, packaged):
    """Returns the installed command."""
    home, source = orcalink.folder / "installed", clone(orcalink)
    venv.create(home, symlinks=True)
    python, site = home / "bin/python", next(home.glob("lib/*/site-packages"))
    # Python does not read the .pth files of a folder added this way, so not the checkout's either.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    requirement = packaged(orcalink, source)
    run(orcalink, python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement)

    files = (path for name in PACKAGES for path in (source / name).rglob("*") if path.is_file())
    assert [path for path in files if not (site / path.relative_to(source)).exists()] == []
    shutil.rmtree(source)
    found = run(orcalink, python, "-c", WHERE_FROM, *PACKAGES).splitlines()
    assert found[: len(PACKAGES)] == [str(site / name / "__init__.py") for name in PACKAGES]
    assert str(ROOT) not in found
    return home / "bin/orcalink"


@pytest.mark.parametrize(("packaged", "harness"), [(wheel, "claude"), (git_url, "pi")])
async def test_an_installed_copy_does_the_main_job(
    orcalink, chat, model, monkeypatch, packaged, harness
):
    monkeypatch.setattr("tests.support.deployment.ORCALINK", install(orcalink, packaged))
    listen = f"127.0.0.1:{free_port()}"
    orcalink.gateway["channels"]["web"] = {"listen": listen}
    orcalink.host["harness"] = harness
    orcalink.host["harnesses"]["pi"] = pi.table(model, orcalink.folder / "home")
    await orcalink.up()

    await chat.say(model.script(Shell("echo ran >> proof"), Say("Installed and working.")))
    await chat.tap(await chat.sees(button="Allow", seconds=60), "Allow")  # Pi asks by its extension
    await chat.sees("Installed and working.")
    assert orcalink.read("proof") == "ran\n"

    await until("the web chat", lambda: "web: receiving" in orcalink.log("up"))
    async with aiohttp.ClientSession(f"http://{listen}", raise_for_status=True) as browser:
        assert "main.js" in await (await browser.get("/")).text()
        assert "import" in await (await browser.get("/main.js")).text()
        assert (await (await browser.get("/api/setup?language=zh")).json())["words"]


def imported_names():
    for path in (path for name in PACKAGES for path in (ROOT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    """Borrowing would hide one that is here only because a test tool needs it."""
    extras = PROJECT["project"]["optional-dependencies"]
    optional = [line for extra, lines in extras.items() if extra != "test" for line in lines]
    lines = PROJECT["project"]["dependencies"] + optional
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    providers = packages_distributions()
    libraries = set(imported_names()) - {*PACKAGES, *sys.stdlib_module_names}
    sources = {name: map(canonicalize_name, providers.get(name, [name])) for name in libraries}
    missing = [name for name, each in sorted(sources.items()) if declared.isdisjoint(each)]
    assert not missing, f"add to pyproject.toml what provides {', '.join(missing)}"


@pytest.mark.parametrize("group", ["channels", "host_agent/harnesses"])
def test_every_channel_and_harness_has_its_entry_point(group):
    """Borrowing would hide one that another package in this environment declares."""
    kinds = {path.parent.name for path in (ROOT / group).glob("*/__init__.py")}
    entries = PROJECT["project"]["entry-points"][f"orcalink.{Path(group).name}"].values()
    named = {entry.partition(":")[0].rpartition(".")[2] for entry in entries}
    assert kinds - named <= {"tencent"}  # not a channel, but what two of them share
