"""The user's variables and package settings, as a confined session gets them: without secrets."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from host_agent.policy.redaction import LIKELY_CREDENTIAL
from host_agent.system.sandbox.layout import Mounts
from host_agent.system.sandbox.records import short_name

LARGEST_FILE = 1_000_000  # bytes
SECRET_VARIABLE = re.compile(
    r"""(?ix) (KEY|TOKEN|AUTH|HEADERS|_PASS|_PWD|_PAT|_DSN|COOKIE|WEBHOOK(_URL)?) (_ID|_FILE)? $
      | SECRET | PASSW(OR)?D | PASSPHRASE | CREDENTIAL | _TOKEN_ | ^(OP|BW)_SESSION"""
)
# These lead to a socket, or to a program that would use one.
SERVICE_VARIABLE = re.compile(
    r"""(?x) .*(SOCK|SOCKET|ASKPASS|DISPLAY) | (DBUS|DOCKER|VSCODE|SSH|TMUX)(_.*)? | CONTAINER_HOST
      | XAUTHORITY | XDG_RUNTIME_DIR | GPG_AGENT_INFO | PULSE_SERVER | KUBECONFIG | SESSION_MANAGER
      | STY | NVIM | KITTY_LISTEN_ON | GIT_CONFIG_(COUNT|PARAMETERS|GLOBAL|KEY_\d+|VALUE_\d+)"""
)
MIRROR_VARIABLE = re.compile(r"(?i).*(INDEX(_URL)?|REGISTRY|GOPROXY)")
CERTIFICATE_VARIABLE = re.compile(
    r"(?i).*(CA_?BUNDLE|CA_?CERTS(_FILE)?|CAINFO|CAFILE|CERT_(FILE|DIR)|ROOTS_FILE_PATH)|PIP_CERT"
)
SECRET_SETTING = re.compile(r"(?i)auth|token|passw|passphrase|secret|credential|key|header|cookie")
CERTIFICATE_SETTING = re.compile(
    r"(?im)^\s*(?:cafile|cainfo|cert|ssl_verify|httpsCaFilePath)\s*[=: ]\s*"
    r"""["']?([/~][^"'\r\n]*)"""
)
USER_IN_URL = re.compile(r"(?<=://)(?<!ssh://)[^/\s\"']+@")
XML_SECRETS = re.compile(
    r"(?s)<!--.*?-->|<(servers|proxies|packageSourceCredentials|apikeys)>.*?</\1>"
    r"|<([\w.-]*(?i:passw|passphrase|token|secret|key)[\w.-]*)>.*?</\2>"
)
# Each with the variable that may name another. Those of the system are shown as they are otherwise.
FILES = {
    ".npmrc": "NPM_CONFIG_USERCONFIG",
    ".config/pip/pip.conf": "PIP_CONFIG_FILE",
    ".config/uv/uv.toml": "UV_CONFIG_FILE",
    ".condarc": "CONDARC",
    ".config/go/env": "GOENV",
} | dict.fromkeys(
    (
        *(".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pip/pip.conf", ".cargo/config.toml"),
        *(".config/pypoetry/config.toml", ".m2/settings.xml", ".m2/toolchains.xml", ".gemrc"),
        *(".gradle/gradle.properties", ".nuget/NuGet/NuGet.Config", ".config/mise/config.toml"),
        *("/etc/environment", "/etc/pip.conf", "/etc/npmrc", "/usr/etc/npmrc", "/etc/uv/uv.toml"),
        *("/usr/local/etc/npmrc", "/etc/gitconfig", "/etc/maven/settings.xml"),
    ),
    "",
)


def withheld_variables(environment: Mapping[str, str]) -> set[str]:
    """Those that commands do not get."""
    return {
        name
        for name, value in environment.items()
        if SECRET_VARIABLE.search(name)
        or SERVICE_VARIABLE.fullmatch(name)
        or (name != "PATH" and LIKELY_CREDENTIAL.search(value))
    }


def mirror_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Those that name a registry with a login, without it."""
    return {
        name: USER_IN_URL.sub("", value)
        for name, value in environment.items()
        if MIRROR_VARIABLE.fullmatch(name) and USER_IN_URL.search(value)
    }


class MadeFiles:
    """The files that are made for a sandbox, in a folder that it can read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str | Path, text: str, mode: int = 0o600) -> Path:
        """In place, so that a mount of it stays. One for a path gets a name of its own."""
        if isinstance(name, Path):
            name = short_name(name)
        file = self.folder / name
        if text_of(file) != text:
            self.folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(os.fsencode(text))
            file.chmod(mode)
        return file


def show_settings(
    mounts: Mounts, home: Path, environment: Mapping[str, str], made: MadeFiles
) -> None:
    for name, value in environment.items():
        if CERTIFICATE_VARIABLE.fullmatch(name) and not home.is_relative_to(home / value):
            mounts.show(home / value)
    for name, variable in FILES.items():
        named = environment.get(variable) or environment.get(variable.lower())
        file = home / (named or name)
        if text := text_of(file):
            if name.startswith(".") or without_secrets(text) != text:
                mounts.substitute(file, "copy", made.write(file, without_secrets(text)))
            for value in CERTIFICATE_SETTING.findall(text):
                bundle = text_of(path := home / value.strip().removeprefix("~/")) or ""
                if "BEGIN CERTIFICATE" in bundle and "PRIVATE KEY" not in bundle:
                    mounts.show(path)
    # Else pnpm, which cannot link from one mount to another, puts its store in the project.
    pnpm = home / ".config/pnpm/rc"
    store = f"\nstore-dir={home / '.local/share/pnpm/store'}\n"
    mounts.substitute(pnpm, "copy", made.write(pnpm, without_secrets(text_of(pnpm) or "") + store))


def without_secrets(settings: str) -> str:
    if settings.lstrip("\ufeff \r\n").startswith("<"):
        return USER_IN_URL.sub("", XML_SECRETS.sub("", settings))
    lines = USER_IN_URL.sub("", settings).splitlines(keepends=True)
    return "".join(line for line in lines if not _is_secret(line))


def text_of(file: Path) -> str | None:
    """None unless it is an ordinary file of a modest size. A pipe would hang its reader."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= LARGEST_FILE:
            return os.fsdecode(file.read_bytes())
    return None


def _is_secret(line: str) -> bool:
    """An address may have any word in it, but npm writes `//HOST/:_authToken=`."""
    if line.lstrip().startswith("["):
        return False
    plain = re.sub(r"\w+://[^\s\"']*", "", line)
    names = re.findall(r"([\w.-]+)[\"']?(?:\s*=|:\s|\s+\")", plain)
    return any(map(SECRET_SETTING.search, names)) or bool(LIKELY_CREDENTIAL.search(line))
