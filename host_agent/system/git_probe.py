"""Asks git which files a reading command would show, without running anything but git. Blocks."""

import os
import re
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path, PurePath

SECONDS = 10
LARGEST_OUTPUT = 30_000_000  # bytes
# A repository's settings can name programs, and an agent may have written them.
INERT = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    **{f"gpg.{kind}program": "false" for kind in ("", "openpgp.", "ssh.", "x509.")},
}
ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"}
INHERITED = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "XDG_CONFIG_HOME")
PLAIN_PATCH = (
    *("--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/"),
    *("--submodule=short", "--ignore-submodules=dirty"),
)
COLOUR = re.compile(r"\x1b\[[\d;]*m")
HEADING = re.compile(
    r"""^[|\\/*_ ]* (?: diff\ --git\ "?a/(.+?)"?\ "?b/(.+?)"?$ | diff\ --c(?:c|ombined)\ "?(.+?)"?$
      | ([^\s+-].*?):\d+:\ (?:trailing\ white|space\ before|indent\ with|tab\ in) )""",
    re.VERBOSE | re.MULTILINE,
)


class _UnknownError(Exception):
    pass


def files_shown(folder: PurePath, command: Sequence[str], unstaged: bool) -> list[Path] | None:
    """For `grep`, `diff`, `log` or `show`, with options that the policy knows. None is unknown."""
    try:
        return _files_shown(folder, command[0], command[1:], unstaged)
    except (FileNotFoundError, NotADirectoryError):  # no git, or no such folder
        return []
    except (_UnknownError, OSError, ValueError):
        return None


def output_of(folder: PurePath, *arguments: str) -> str | None:
    """For a subcommand that reads no file's content, and so runs no filter. None is unknown."""
    try:
        return _git(folder, INERT, *arguments)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (_UnknownError, OSError, ValueError):
        return None


def _files_shown(
    folder: PurePath, verb: str, arguments: Sequence[str], unstaged: bool
) -> list[Path]:
    filters = _git(folder, INERT, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    off = {name: "false" * name.endswith(".required") for name in filters.split("\0") if name}

    def git(*words: str) -> str:
        return _git(folder, INERT | off, *words)

    hashes = (word for word in arguments if re.fullmatch(r"[0-9a-fA-F]{4,64}(\^\{\w*\})?", word))
    if any(git("cat-file", "-t", each) == "blob\n" for each in hashes):  # a file without its name
        raise _UnknownError
    if verb == "grep":
        found = git("grep", "-lz", "--full-name", *arguments).split("\0")
        names = [part for name in found for part in (name, name.partition(":")[2])]
    else:
        picks = any(re.match(r"-\w*[SG]", word) for word in arguments)  # tells what a file holds
        patch = git(verb, *PLAIN_PATCH, *["-p"] * picks, *arguments)
        names = [name for found in HEADING.findall(patch) for name in found]
    if unstaged:
        names += git("ls-files", "-moz", "--exclude-standard", "--full-name", ":/").split("\0")
    root = git("rev-parse", "--show-toplevel").removesuffix("\n") or folder
    return [Path(os.path.normpath(Path(root, name))) for name in dict.fromkeys(names) if name]


def _git(folder: PurePath, settings: dict[str, str], *arguments: str) -> str:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= ENVIRONMENT | {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    with subprocess.Popen(
        ["git", *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as child:
        assert child.stdout
        deadline = threading.Timer(SECONDS, child.kill)
        deadline.start()
        output = child.stdout.read(LARGEST_OUTPUT)
        if len(output) == LARGEST_OUTPUT:
            child.kill()
        code = child.wait()
        deadline.cancel()
    # Having failed halfway, as for an object that a partial clone lacks, it may have left some out.
    if code < 0 or (code > 2 and (output or _is_partial(folder, arguments))):
        raise _UnknownError
    return COLOUR.sub("", os.fsdecode(output))


def _is_partial(folder: PurePath, failed: Sequence[str]) -> bool:
    return failed[0] != "config" and bool(_git(folder, {}, "config", "--get-regexp", "promisor$"))
