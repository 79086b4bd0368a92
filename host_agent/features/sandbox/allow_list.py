"""The hosts that a sandbox starts out with, as patterns for `HOST:PORT`."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from host_agent.api.values import Action
from host_agent.policy.rules import Rules
from host_agent.system.sandbox.supervisor.orders import target_of
from host_agent.system.sandbox.write_limits import git_folders

WEB_PORTS = {"http": 80, "https": 443}
LOOPBACK = ("127.0.0.1", "::1", "0.0.0.0")
# Where the user names mirrors. A project's own files do not count, since its agent writes those.
MIRROR_VARIABLE = re.compile(r"(?i).*(registry|index|index_url|mirror|goproxy|hosted_url)")
MIRROR_FILES = (
    *("~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml", "~/.condarc"),
    *("~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf", "~/.config/uv/uv.toml"),
    *("~/.cargo/config.toml", "~/.config/go/env"),
)
URL = re.compile(r"""https?://[^\s"',|\]]+""")
REMOTE = re.compile(r"^\s*(?:push)?url\s*=\s*(\S+)", re.MULTILINE | re.IGNORECASE)


@cache
def listed(kind: str) -> tuple[str, ...]:
    hosts = tomllib.loads(Path(__file__).with_name("hosts.toml").read_text("utf-8"))[kind]
    return tuple(f"{host}:{port}" for host in hosts for port in WEB_PORTS.values())


def starting_list(project: Path, environment: Mapping[str, str], rules: Rules) -> list[str]:
    """The registries, the user's own mirrors of them, and the project's git remotes. Blocks."""
    home = environment.get("HOME") or str(Path.home())
    settings = [value for name, value in environment.items() if MIRROR_VARIABLE.fullmatch(name)]
    settings += _texts(Path(name.replace("~", home, 1)) for name in MIRROR_FILES)
    mirrors = URL.findall(re.sub(r"(?m)^\s*[#;].*", "", "\n".join(settings)))
    remotes = REMOTE.findall("\n".join(_texts(git / "config" for git in git_folders(project))))
    targets = [*listed("registries"), *targets_of([*mirrors, *map(_over_https, remotes)])]
    against = [rule for rule in rules.restricting if rule.kind == "net"]
    return [t for t in targets if not any(rule.names_address(connecting(t)) for rule in against)]


def connecting(target: str) -> Action:
    return Action(kind="network", tool="sandbox", target=target)


def targets_of(urls: Iterable[str]) -> Iterator[str]:
    for text in urls:
        with suppress(ValueError, KeyError):
            url = urlsplit(text.strip())
            if host := "localhost" if url.hostname in LOOPBACK else url.hostname:
                yield target_of(host, url.port or WEB_PORTS[url.scheme])


def _over_https(remote: str) -> str:
    """SSH needs the user's keys, so it runs outside. The same forge answers over HTTPS."""
    ssh = re.match(r"(?:ssh://(?:[^@/]+@)?|[^@/]+@)([\w.-]+)", remote)
    return f"https://{ssh[1]}" if ssh else remote


def _texts(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        with suppress(OSError):
            yield file.read_text("utf-8-sig", errors="replace")
