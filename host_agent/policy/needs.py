"""What a command needs that the sandbox does not give.

The sandbox is what holds a command back. This only saves the agent a failure, so it names nothing
that is in doubt.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from host_agent.api.values import Action, Problem
from host_agent.policy.commands import UNKNOWN, Command, commands_in
from host_agent.policy.effects import Effects
from host_agent.policy.places import Workspace
from host_agent.policy.sandbox import Outside, SandboxAccess

LONGEST_WHY = 300
# As the first line, or at the end of it.
REQUEST = re.compile(
    r"""\s*(?: \#\s*outside\s+the\s+sandbox\b[ \t:：,-]*(?P<why>.*)
        | .*\s\#\s*outside\s+the\s+sandbox\b[ \t:：,-]*(?P<after>[^'"\n]*)(?:\n|$) )""",
    re.IGNORECASE | re.VERBOSE,
)
# These match a program with its operands, each followed by a space.
PUBLISHES = re.compile(
    r"""git\ (push|send-email|(subtree|lfs)\ push|svn\ dcommit)[ ]
      | (npm|pnpm|yarn|bun)\ ((?!run\ |test\ |exec\ )\S+\ )?(publish|unpublish|deprecate)[ ]
      | (cargo|uv|poetry|flit|hatch|pdm|maturin|lerna|changeset|vsce|deno|jsr)\ (publish|yank)[ ]
      | twine\ upload[ ] | (gem|helm|nuget|dotnet\ nuget)\ (push|yank)[ ] | semantic-release[ ]
      | (docker|podman)(-compose|\ compose|\ image|\ manifest)?\ push[ ]
      | (gh|glab)\ (release|repo|gist|pr|mr)\ (create|upload|edit|delete|merge)[ ]
      | mvnw?\ (\S+\ )*(deploy|release:perform)[ ] | gradlew?\ (\S+\ )*publish[ ]
      | (vercel|netlify|wrangler|fly|flyctl|firebase|serverless|cdk)\ (deploy|publish)\ """,
    re.VERBOSE,
)
USES_THE_WORKSTATION = re.compile(
    r"""(sudo|doas|su|pkexec|ssh|scp|sftp|ssh-add|ssh-copy-id|gh|glab|aws|gcloud|gsutil|az)[ ]
      | (docker|docker-compose|podman|nerdctl|kubectl|systemctl|journalctl|crontab|xdg-open)[ ]
      | rsync\ (\S+\ )*[\w@.-]+: | helm\ (install|upgrade|uninstall|rollback|list|status)[ ]
      | (terraform|tofu|pulumi)\ (plan|apply|destroy|import|up|preview)[ ]
      | (apt|apt-get|dnf|yum|apk|brew|snap)\ (install|add|remove|purge|update|upgrade)\ """,
    re.VERBOSE,
)
CHANGES_GIT_SETTINGS = re.compile(
    r"""git\ remote\ (add|set-url|set-branches|rename|remove|rm)[ ]
      | git\ worktree\ (add|remove|move|prune)[ ]
      | git\ submodule\ (add|init|deinit|sync|update)[ ]
      | git\ sparse-checkout\ (?!list\ ) | (git\ lfs|pre-commit|lefthook)\ install\ """,
    re.VERBOSE,
)
OVER_SSH = re.compile(r"(git\+)?ssh://|[\w.@-]+:(?!//)")
MAKERS = ("cp", "ln", "mv", "install")
MADE_FOR_IT = (PurePath("/dev"), PurePath("/proc"))  # the sandbox has its own


def publishing(effects: Effects) -> list[Problem]:
    found = filter(_publishes, commands_in(effects))
    return [_reason("outside_publishes", " ".join(_line(each).split()[:3])) for each in found]


def request_in(action: Action) -> Problem | None:
    """The agent's own word that the command has to run outside."""
    found = REQUEST.match(action.detail)
    if not (found or isinstance(action, Outside)):
        return None
    said = found and (found["why"] or found["after"])
    why = (said or (action.why if isinstance(action, Outside) else "")).strip()[:LONGEST_WHY]
    return _reason("outside_because", why) if why else Problem(code="asks_outside_wanted")


@dataclass(frozen=True)
class Needs:
    workspace: Workspace
    sandbox: SandboxAccess

    def of(self, effects: Effects) -> Iterator[Problem]:
        for command in commands_in(effects):
            if not _publishes(command) and not _only_describes_itself(command):
                yield from self._of_program(command)
        for path, writes in self._paths(effects):
            real = self.workspace.disk.real(path)
            if any(map(path.is_relative_to, MADE_FOR_IT)):
                continue
            if writes and not self.sandbox.can_write(real):
                yield _reason("outside_to_write", self.workspace.shown(real))
            elif self._is_hidden(real):
                yield _reason("outside_to_read", self.workspace.shown(real))

    def _of_program(self, command: Command) -> Iterator[Problem]:
        installs = re.match(r"(npm|pnpm) (i|install|add|uninstall) ", _line(command))
        signs = {"git commit": ("-S", "--gpg-sign"), "git tag": ("-s", "--sign")}
        disk, remote = self.workspace.disk, self._remote_of(command).removeprefix("file://")
        if USES_THE_WORKSTATION.match(_line(command)):
            yield _reason("outside_program", command.program)
        elif installs and command.has("-g", "--global"):
            yield _reason("outside_program", f"{command.program} --global")
        elif command.has(*signs.get(command.program, ())) or OVER_SSH.match(remote):
            yield _reason("outside_keys", command.program)
        elif remote and self._is_hidden(path := disk.real(command.folders[-1] / remote)):
            yield _reason("outside_to_read", self.workspace.shown(path))
        elif _changes_git_settings(command) and self._has_frozen_settings(command):
            yield _reason("outside_git_settings", command.program)

    def _remote_of(self, command: Command) -> str:
        """The address or the path that git would fetch from."""
        if command.program not in ("git fetch", "git pull", "git ls-remote", "git clone"):
            return ""
        named = [word for word in command.operands if not word.isdecimal()][:1]
        address = self.workspace.disk.git(command.folders[-1], "ls-remote", "--get-url", *named)
        return (address or "".join(named)).strip().replace(UNKNOWN, "…")

    def _has_frozen_settings(self, command: Command) -> bool:
        folder = self.workspace.disk.real(command.folders[-1])
        marks = (each / ".git" for each in (folder, *folder.parents))
        own = folder / ".git"
        git = own if command.program == "git init" else next(filter(self._exists, marks), own)
        return command.has("--global", "--system") or not self.sandbox.can_write(git / "config")

    def _paths(self, effects: Effects) -> Iterator[tuple[PurePath, bool]]:
        """Each with whether it is written to."""
        for step in effects.likely:
            for touch in step.touches if step.harmless else ():
                writes = touch.use == "edit"
                masked = touch.use == "list" and self.workspace.is_inside(touch.place.real)
                if not masked and (touch.sure or not writes):
                    made = step.words[:1] == ("mkdir",) and self._exists(touch.place.real)
                    yield touch.place.written, writes and not made
        for command in commands_in(effects.without_harmless):
            folder = command.folders[-1]
            for word in (written := _written_by(command)):
                path = folder / word
                # Whatever is not there cannot be removed or changed, and sed's script is no path.
                if UNKNOWN not in word and (command.program in MAKERS or self._exists(path)):
                    yield path, True
            # A credential file of the project's is there for it, without the values.
            for word in command.arguments:
                path = folder / re.sub(r"^--[\w-]+=", "", word)
                inside = self.workspace.is_inside(self.workspace.disk.real(path))
                if not inside and word not in written:
                    yield path, False

    def _is_hidden(self, path: PurePath) -> bool:
        on_the_way = self.workspace.project.is_relative_to(path) or path == self.workspace.home
        return not (on_the_way or self.sandbox.can_read(path)) and self._exists(path)

    def _exists(self, path: PurePath) -> bool:
        return self.workspace.disk.exists(path)


def _written_by(command: Command) -> list[str]:
    match command.program:
        case "cp" | "ln" | "install":
            return command.values("-t") or command.operands[1:][-1:]
        case "mv" | "rm" | "rmdir" | "chmod" | "truncate":
            return command.operands
        case "sed" if command.has("-i", "--in-place"):
            return [word for word in command.operands if word]
    return []


def _publishes(command: Command) -> bool:
    if _only_describes_itself(command):
        return False
    builds = command.program in ("docker", "podman") and command.has("--push")
    rehearses = command.has("--dry-run") and command.program != "git push"
    return builds or (bool(PUBLISHES.match(_line(command))) and not rehearses)


def _only_describes_itself(command: Command) -> bool:
    alone = command.arguments in (("--version",), ("-v",), ("-V",), ("-h",))
    return alone or (command.arguments[-1:] == ("--help",) and len(command.arguments) <= 3)


def _changes_git_settings(command: Command) -> bool:
    match command.program:
        case "git init":
            return not command.operands or command.operands == command.values("-b")
        case "git config":
            reads = command.has("--get", "--get-all", "--get-regexp", "-f", "--file")
            sets = len(command.operands) > 1 and command.operands[0] not in ("get", "list")
            return (sets or command.has("--unset", "--unset-all", "--remove-section")) and not reads
        case "git branch":
            return command.has("-m", "-M", "-u", "--move", "--set-upstream-to", "--track")
    return bool(CHANGES_GIT_SETTINGS.match(_line(command)))


def _line(command: Command) -> str:
    operands = (re.sub(r"\s", "_", word) for word in command.operands)
    return "".join(f"{word} " for word in (command.program, *operands)).replace(UNKNOWN, "…")


def _reason(code: str, what: str) -> Problem:
    return Problem(code=f"asks_{code}", values={"what": what})
