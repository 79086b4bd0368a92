"""The programs that a confined session can run, and the caches that they write."""

import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from host_agent.system.sandbox.layout import Mounts, resolved

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/snap", "/nix/store", "/gnu/store", "/run/current-system", "/home/linuxbrew/.linuxbrew"),
    *("/var/lib/dpkg", "/var/lib/gems", "/var/lib/ca-certificates", "/var/cache/fontconfig"),
    *("/etc/resolv.conf", "/etc/hosts", "/etc/localtime", "/etc/static"),  # which may be links
)
IN_HOME = (
    *(".nvm", ".volta", ".fnm", ".nodenv", ".local/share/fnm", ".bun/bin", ".deno/bin"),
    *(".local/share/pnpm", ".config/yarn/global", ".pyenv", ".virtualenvs", ".local/pipx"),
    *(".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools", ".local/lib"),
    *(".local/share/pypoetry", "miniconda3", "anaconda3", "miniforge3", "mambaforge"),
    *("micromamba", ".conda/envs", ".pixi/envs", ".rustup", ".cargo/bin", "go/bin", "sdk"),
    *(".local/share/mise", ".local/state/mise/trusted-configs", ".asdf", ".tool-versions"),
    *(".sdkman", ".jdks", ".jenv", ".gradle/jdks", "Android/Sdk", ".rbenv", ".rvm", ".gem/ruby"),
    *(".local/share/gem/ruby", ".ghcup", ".opam", ".nix-profile", ".local/bin", ".fonts"),
    *(".local/share/fonts", ".cache/ms-playwright", ".cache/puppeteer", ".cache/Cypress"),
)
NAMED_BY = (
    *("NVM_DIR", "VOLTA_HOME", "FNM_DIR", "PNPM_HOME", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"),
    *("UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR", "RUSTUP_HOME", "GOROOT", "MISE_DATA_DIR"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "SDKMAN_DIR", "JAVA_HOME", "ANDROID_HOME", "DOTNET_ROOT"),
    *("RBENV_ROOT", "PLAYWRIGHT_BROWSERS_PATH", "PIP_FIND_LINKS", "UV_FIND_LINKS"),
)
BESIDE_BIN = "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"
# Each is mounted where the user's own is, so that a path which a tool records holds outside too.
# The variable may move it.
CACHES = {
    ".cache": "XDG_CACHE_HOME",
    ".npm": "npm_config_cache",
    ".yarn/berry": "YARN_GLOBAL_FOLDER",
    ".local/share/pnpm/store": "pnpm_config_store_dir",
    ".bun/install/cache": "BUN_INSTALL_CACHE_DIR",
    ".cargo": "CARGO_HOME",
    "go/pkg": "",
    ".m2": "",
    ".gradle": "GRADLE_USER_HOME",
    ".nuget/packages": "NUGET_PACKAGES",
    ".pki": "",
}
MOVED_CACHES = "UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE", "GOMODCACHE", "PRE_COMMIT_HOME"
DEEPEST_SECRET = {"/etc": 8, "/usr/local/etc": 4, "/opt": 3}  # how many levels are searched


def show_system(mounts: Mounts, blank: Path) -> None:
    for name in SYSTEM:
        mounts.show(Path(name))
    for path in _not_for_everyone():
        mounts.hide(path, blank)


@cache
def orcalink() -> frozenset[Path]:
    """Its Python and its packages, but not the rest of a checkout that it is installed from."""
    found = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable)}
    found |= {each.parent for each in Path(__file__).parents[3].glob("*/__init__.py")}
    for site in (Path(each) for each in sys.path if each.endswith("site-packages")):
        found |= {site, *(_installation(resolved(link)) for link in _links_in(site))}
    return frozenset(found)


def in_home(home: Path) -> list[Path]:
    return [home / name for name in (*IN_HOME, *CACHES)]


def toolchains(mounts: Mounts, home: Path, environment: Mapping[str, str]) -> list[Path]:
    named = [environment.get(name, "") for name in NAMED_BY]
    found = [*(home / name for name in IN_HOME), *map(Path, named)]
    for folder in map(Path, dict.fromkeys(environment.get("PATH", "").split(os.pathsep))):
        real = resolved(folder)
        # A link in a folder that commands can write could be made to lead anywhere.
        if not folder.is_absolute() or mounts.kind_at(real) == "write":
            continue
        found += [folder, *_beside(real, home)]
        if real not in (Path("/usr/bin"), Path("/usr/sbin")):
            for link in _links_in(real):
                if not mounts.shows(program := resolved(link)) and program.is_file():
                    found += [link, _installation(program), *_beside(program.parent, home)]
    too_wide = {home, *home.parents, home / ".local", home / ".config", Path("/tmp"), Path("/run")}
    found = [each for each in dict.fromkeys(found) if os.access(each, os.F_OK)]
    return [each for each in found if each.is_absolute() and resolved(each) not in too_wide]


def mount_caches(
    mounts: Mounts, home: Path, environment: Mapping[str, str], folder: Path
) -> dict[str, str]:
    """Returns the variables that lead there."""
    variables = {"UV_LINK_MODE": "copy"}  # no hard link leads from one mount to another
    for name, variable in CACHES.items():
        moved = Path(environment.get(variable, ""))
        place = moved if moved.is_absolute() and not home.is_relative_to(moved) else home / name
        (own := folder / name.lstrip(".").replace("/", "-")).mkdir(parents=True, exist_ok=True)
        if mounts.kind_at(resolved(place)) == "write" and not mounts.shows(home):
            continue  # the user keeps it in the project
        if not mounts.substitute(place, "own", own):
            mounts.put(place := own, "write")
        if variable:
            variables[variable] = str(place)
    general = Path(variables.get("XDG_CACHE_HOME") or environment["XDG_CACHE_HOME"])
    variables |= {name: str(general / name.lower()) for name in MOVED_CACHES if name in environment}
    variables["CHROME_CONFIG_HOME"] = str(general)  # it does not start without a profile
    if "GOPATH" in environment:
        variables["GOPATH"] = str(home / "go")
    return variables


def listening_sockets() -> set[Path]:
    """The workstation's own. A read-only mount does not keep a program from connecting."""
    listed = os.fsdecode(Path("/proc/net/unix").read_bytes())
    return set(filter(os.path.exists, map(Path, re.findall(r"(?m)^(?:\S+ +){7}(/.*)$", listed))))


def _beside(folder: Path, home: Path) -> list[Path]:
    """What the programs in a `bin` folder load. `~/.local/share` holds all sorts of logins."""
    if folder.name != "bin" or folder.parent in (home, home / ".local"):
        return []
    return [folder, *(folder.parent / name for name in BESIDE_BIN)]


def _installation(file: Path) -> Path:
    holders = [each for each in file.parents if each.name in ("node_modules", "site-packages")]
    return holders[-1] if holders else file


def _links_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry) for entry in entries if entry.is_symlink()]
    except OSError:
        return []


@cache
def _not_for_everyone() -> list[Path]:
    """Root can read `/etc/shadow` and private keys, and a member of a group those of the group."""
    return [path for name, depth in DEEPEST_SECRET.items() for path in _closed(name, depth)]


def _closed(folder: str, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            facts = entry.stat(follow_symlinks=False)
            if facts.st_mode & stat.S_IROTH:
                if stat.S_ISDIR(facts.st_mode) and depth > 1:
                    yield from _closed(entry.path, depth - 1)
            elif facts.st_size and os.access(entry, os.R_OK):
                yield Path(entry)
