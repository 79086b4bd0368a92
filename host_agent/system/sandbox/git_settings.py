"""Git's settings inside a sandbox: the user's own without their secrets, and a few of ours."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from host_agent.system.sandbox.layout import Mounts
from host_agent.system.sandbox.repositories import git_folder_of
from host_agent.system.sandbox.user_settings import USER_IN_URL, MadeFiles, text_of, without_secrets

Settings = Sequence[tuple[str, str, str]]  # as `Git.settings` gives them

INCLUDE = re.compile(r"include(if\..*)?\.path")
NAMES_A_FILE = re.compile(
    r"core\.(excludesfile|attributesfile|hookspath)|commit\.template|init\.templatedir"
    r"|blame\.ignorerevsfile|http\.(.*\.)?sslca(info|path)"
)
NAMES_A_PROGRAM = re.compile(
    r"core\.(fsmonitor|sshcommand|pager|editor)|diff\.external|credential\.(.*\.)?helper"
    r"|filter\..*\.(clean|smudge|process)|diff\..*\.(textconv|command)|merge\..*\.driver"
)
LEFT_OUT = re.compile(r"(credential|sendemail|maintenance)\..*|core\.fsmonitor|http\.(.*\.)?proxy")
STAND_IN = "# Orcalink withholds the values in this file"
REFUSE_SIGNING = """#!/bin/sh
cat >&2 <<'END'
The user signs commits, and their key is outside the sandbox. Run the command again with the
first line `# outside the sandbox: to sign`, or commit unsigned with --no-gpg-sign.
END
exit 1
"""
REFUSE_STAND_IN = f"""#!/bin/sh
if [ "$(head -c {len(STAND_IN)} -- "$1" 2>/dev/null)" = "{STAND_IN}" ]; then
    echo "$1 is only a stand-in for a file of credentials, and cannot be committed." >&2
    exit 1
fi
exec cat
"""


def value_of(settings: Settings, key: str) -> str:
    return next((value for _, name, value in reversed(settings) if name == key), "")


def obeyed_files(settings: Settings, top: Path, git_folder: Path, home: Path) -> Iterator[Path]:
    """The hooks, further settings and scripts that these settings name."""
    for scope, key, value in settings:
        if key == "core.hookspath" and value:
            hooks = _path(value, top, home)
            yield hooks.parent if hooks.name == "_" else hooks  # Husky's call those above them
        elif INCLUDE.fullmatch(key):
            yield _path(value, home if scope == "global" else git_folder, home)
        elif NAMES_A_PROGRAM.fullmatch(key):
            words = (_path(word, top, home) for word in re.findall(r"[\w./~-]+", value))
            yield from (each for each in words if each.is_file())


def show_git_settings(
    mounts: Mounts, settings: Settings, git_folder: Path | None, home: Path, made: MadeFiles
) -> dict[str, str]:
    """Returns the variables that git needs. Includes are resolved, as they apply to the project."""
    users = [
        (key, USER_IN_URL.sub("", value))
        for scope, key, value in settings
        if scope in ("global", "command") and not USER_IN_URL.search(key)
        if not (INCLUDE.fullmatch(key) or LEFT_OUT.fullmatch(key))
        if without_secrets(f"{key.rpartition('.')[2]} = {USER_IN_URL.sub('', value)}")
    ]
    for path in (home / ".config/git/ignore", home / ".config/git/attributes"):
        mounts.show(path)
    for scope, key, value in settings:
        if NAMES_A_FILE.fullmatch(key) and value.startswith(("/", "~/")):
            if not home.is_relative_to(path := _path(value, home, home)):
                mounts.show(path)
        elif git_folder and scope == "local" and INCLUDE.fullmatch(key):
            path = _path(value, git_folder, home)
            if not mounts.shows(path.resolve()) and (text := text_of(path)):
                mounts.substitute(path, "copy", made.write(path, without_secrets(text)))
    variables = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "include.path",
        "GIT_CONFIG_VALUE_0": str(made.folder / "git-overrides"),
    }
    file = made.write("gitconfig", _config(users))
    if not mounts.substitute(home / ".gitconfig", "copy", file):
        variables["GIT_CONFIG_GLOBAL"] = str(file)
    return variables


def write_overrides(
    settings: Settings, unseen: Mapping[Path, Sequence[Path]], home: Path, made: MadeFiles
) -> None:
    """`unseen` has, by the top of each repository, the files that git is to leave alone."""
    overrides = [
        ("branch.autoSetupMerge", "false"),  # it would write the repository's settings
        ("core.fsmonitor", "false"),
        # Only of this kind of signer does every version of git show the message.
        ("gpg.format", "ssh"),
        ("user.signingKey", "outside"),
        ("gpg.ssh.program", str(made.write("refuse-signing", REFUSE_SIGNING, 0o700))),
    ]
    refuse = shlex.quote(str(made.write("refuse-stand-in", REFUSE_STAND_IN, 0o700)))
    for top, paths in unseen.items():
        patterns = [f"/{_literal(str(path.relative_to(top)))}" for path in paths]
        own = [("filter.stand-in.clean", f"{refuse} %f"), ("filter.stand-in.required", "true")]
        own.append(("filter.stand-in.smudge", "cat"))
        filtered = [f"{each.replace(' ', '?')} filter=stand-in" for each in patterns]
        for key, default, lines in (
            ("core.excludesfile", "ignore", patterns),
            ("core.attributesfile", "attributes", filtered),
        ):
            users = _path(value_of(settings, key) or f"~/.config/git/{default}", top, home)
            # A file in the project may be a link that a command has made.
            kept = "" if users.is_relative_to(top) and users.is_symlink() else text_of(users)
            own.append((key, str(made.write(top / key, "\n".join([kept or "", *lines, ""])))))
        condition = f"includeIf.gitdir:{_literal(str(git_folder_of(top)))}.path"
        overrides.append((condition, str(made.write(top / ".git", _config(own)))))
    made.write("git-overrides", _config(overrides))


def _config(settings: Iterable[tuple[str, str]]) -> str:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        heading = f"{section} {_quoted('.'.join(middle))}" if middle else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def _literal(name: str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", name).replace("\n", "?")


def _path(value: str, base: Path, home: Path) -> Path:
    return home / value[2:] if value.startswith("~/") else base / value
