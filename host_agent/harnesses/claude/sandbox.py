"""What Claude Code needs in a confined session, and how its commands are sent into the sandbox."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from host_agent.harnesses.claude import loading
from host_agent.harnesses.claude.definitions import text_of
from host_agent.harnesses.claude.project import Project
from host_agent.harnesses.claude.settings import (
    Table,
    UserFiles,
    command_of,
    given_settings,
    hooks_in,
    managed_files,
    read_table,
    words_in,
)
from host_agent.harnesses.project_files import SCRIPTS, code_of, installation_of, table
from host_agent.harnesses.protocol import Launch, Sandbox, SandboxNeeds
from host_agent.harnesses.settings import HarnessSettings
from host_agent.policy.redaction import CREDENTIAL_NAME, LIKELY_CREDENTIAL

ANTHROPIC = ("api.anthropic.com", "platform.claude.com", "mcp-proxy.anthropic.com")
# In `~/.claude`: what commands and hooks use, and what a terminal would obey later.
FOR_COMMANDS = ("skills", "plugins", "hooks", "scripts", "shell-snapshots")
OBEYED = (
    *("settings.json", "CLAUDE.md", "rules", "skills", "commands", "agents", "output-styles"),
    *("plugins", "hooks", "scripts", "workflows", "orcalink"),
)
# These sign in through a browser or a keychain, which the sandbox does not have.
LOGIN_HELPERS = ("awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper")
TOKEN = "ORCA_MCP_TOKEN"
OUR_SECRETS = (TOKEN, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_MESSAGING_TOKEN")
MODEL_SECRET = re.compile(r"(ANTHROPIC|CLAUDE_CODE|OTEL)_\w*(KEY|TOKEN|HEADERS)|AWS_BEARER_\w+")
PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
PLAIN_WORD = re.compile(r"[\w./-]+")
IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")
HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})/")
PREFIX_SCRIPT = """\
#!/bin/sh
# Claude Code hands this each command, hook and MCP server as one argument.
{kept}
[ -n "$CLAUDE_ENV_FILE" ] || exec "$ORCA_SHELL" -c "$1"
# A hook cannot write that file, so it gets another. It is opened first, as it could be swapped.
real=$CLAUDE_ENV_FILE
draft=$(mktemp) && exec 9<"$draft" || exit 1
CLAUDE_ENV_FILE=$draft "$ORCA_SHELL" -c "$1" 9<&-
code=$?
cat <&9 >>"$real"
rm -f "$draft"
exit $code
"""


class Configuration:
    """The settings that Claude Code would start with. All of it blocks."""

    def __init__(
        self,
        project: Project,
        user: UserFiles,
        launch: Launch,
        environment: Mapping[str, str],
        harness: HarnessSettings,
    ) -> None:
        self._project = project
        self._user = user
        self._launch = launch
        self._harness = harness
        self._given = given_settings(harness.args, launch.folder)
        self._managed = list(map(read_table, managed_files()))
        self._users = [user.settings(), self._given, *self._managed]
        trusted = project.settings if launch.trust else []
        self._layers = [self._users[0], *trusted, *self._users[1:]]
        self._set = {k: str(v) for it in self._layers for k, v in table(it.get("env")).items()}
        self._environment = {**environment, **self._set}
        self._more_servers = any(each.startswith("--mcp-config") for each in harness.args)

    def needs(self, program: Path) -> SandboxNeeds | None:
        if not self._can_be_confined():
            return None
        own = self._user.folder
        (own / "shell-snapshots").mkdir(parents=True, exist_ok=True)
        self._user.ours.mkdir(exist_ok=True)
        return SandboxNeeds(
            endpoints=tuple(self._endpoints()),
            readable=(
                *installation_of(program),
                *(own / name for name in FOR_COMMANDS),
                *self._scripts(),
                *self._memory(),
            ),
            login=(*self._cloud_logins(), *self._guidance()),
            settings=(self._user.state, *(own / name for name in OBEYED)),
            secrets=tuple(self._secrets()),
        )

    @property
    def key_helper(self) -> str:
        """The user's own `apiKeyHelper`, if that is the one in force."""
        helpers = [layer for layer in self._layers if layer.get("apiKeyHelper")]
        if not helpers or self._launch.provider or helpers[-1] not in self._users[:2]:
            return ""
        return str(helpers[-1]["apiKeyHelper"])

    def key_file(self, sandbox: Sandbox) -> Path:
        return self._user.ours / "secrets" / f"{_name_for(str(sandbox.shell))}.key"

    def contained_servers(self) -> frozenset[str]:
        """Those that run in the sandbox with no credential, named as in their tools' names."""
        names: dict[bool, set[str]] = {True: set(), False: set()}
        for name, server in self._servers:
            words = [*table(server.get("env")), *words_in(command := command_of(server))]
            secret = LIKELY_CREDENTIAL.search(command) or any(map(CREDENTIAL_NAME.search, words))
            plain = "command" in server and not secret and "${" not in json.dumps(server)
            names[plain].add(re.sub(r"[^\w-]", "_", name))
        return frozenset(() if self._more_servers else names[True] - names[False])

    def flags(self, sandbox: Sandbox, bash: str) -> list[str]:
        """The `env` of the user's settings outranks the environment, but not `--settings`."""
        script = PREFIX_SCRIPT.format(kept="\n".join(self._kept_variables()))
        loading.write_file(prefix := self._user.ours / "prefixes" / _name_for(script), script)
        prefix.chmod(0o700)
        environment = {
            PREFIX: str(prefix),
            "ORCA_SHELL": str(sandbox.shell),
            "CLAUDE_CODE_SHELL": bash,  # whose snapshot that shell can read
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # or each of its hosts would be a card
        }
        settings = {
            **self._given,
            "env": {**table(self._given.get("env")), **environment},
            "sandbox": {"enabled": False},  # it would cut its commands off from ours
        }
        if self.key_helper:
            settings["apiKeyHelper"] = shlex.join(["cat", str(self.key_file(sandbox))])
        if not self._given:
            return [f"--settings={json.dumps(settings)}"]
        # It displaces the owner's, which may hold keys and so stays out of the command line.
        file = self.key_file(sandbox).with_suffix(".json")
        loading.write_file(file, json.dumps(settings))
        return [f"--settings={file}"]

    def _kept_variables(self) -> Iterator[str]:
        """Lines of shell by which a server keeps the credentials that its `env` names."""
        for _, server in self._servers:
            names = shlex.quote(" ".join(table(server.get("env"))))
            start = " ".join(takewhile(PLAIN_WORD.fullmatch, command_of(server).split()))
            if start and server.get("env"):
                yield f'case "$1 " in "{start} "*) export ORCALINK_KEEP={names} ;; esac'

    def _can_be_confined(self) -> bool:
        return not (
            self._environment.get(PREFIX)
            or any(re.fullmatch("(?i)(https?|all)_proxy", name) for name in self._set)
            or any(layer.get(key) for layer in self._layers for key in LOGIN_HELPERS)
            or any(table(each.get("sandbox")).get("enabled") for each in self._managed)
            or any(PREFIX in table(each.get("env")) for each in self._managed)
        )

    def _secrets(self) -> Iterator[str]:
        yield from OUR_SECRETS
        yield from filter(MODEL_SECRET.fullmatch, self._environment)
        theirs = [name for layer in self._users for name in table(layer.get("env"))]
        theirs += (name for name in self._set if name.startswith("AWS_") and self._uses("BEDROCK"))
        yield from filter(CREDENTIAL_NAME.search, [*theirs, *self._harness.env])

    def _uses(self, provider: str) -> bool:
        chosen = self._environment.get(f"CLAUDE_CODE_USE_{provider}", "")
        return not self._launch.provider and chosen.lower() in ("1", "true", "yes", "on")

    def _endpoints(self) -> Iterator[str]:
        get = self._environment.get
        hosts = [*ANTHROPIC]
        if self._uses("BEDROCK"):
            region = get("AWS_REGION") or get("AWS_DEFAULT_REGION") or "us-east-1"
            services = ("bedrock-runtime", "bedrock", "sts", "portal.sso", "oidc")
            hosts += (f"{service}.{region}.amazonaws.com" for service in services)
        if self._uses("VERTEX"):
            chosen = (v for k, v in self._environment.items() if k.startswith("VERTEX_REGION_"))
            regions = {get("CLOUD_ML_REGION") or "us-east5", *chosen} - {"global"}
            hosts += (f"{region}-aiplatform.googleapis.com" for region in sorted(regions))
            hosts += (f"{each}.googleapis.com" for each in ("aiplatform", "oauth2", "sts"))
        if self._uses("FOUNDRY") and (resource := get("ANTHROPIC_FOUNDRY_RESOURCE")):
            hosts += (f"{resource}.services.ai.azure.com", "login.microsoftonline.com")
        yield from (f"https://{host}" for host in hosts)
        named = re.compile(r"ANTHROPIC_\w*BASE_URL|AWS_ENDPOINT_URL\w*|OTEL_EXPORTER_\w*ENDPOINT")
        urls = [url for name, url in self._environment.items() if named.fullmatch(name)]
        urls *= not self._launch.provider
        urls += (str(server.get("url")) for _, server in self._servers)
        urls += (str(table(hook).get("url")) for it in self._layers for *_, hook in hooks_in(it))
        yield from (url for url in urls if re.match(r"https?://[^$/]+(/|$)", url))

    def _cloud_logins(self) -> Iterator[Path]:
        home, names = self._user.home, ["NODE_EXTRA_CA_CERTS"]
        names += ("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")
        if self._uses("BEDROCK"):
            names += ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE")
            yield home / ".aws"
        if self._uses("VERTEX"):
            names.append("GOOGLE_APPLICATION_CREDENTIALS")
            yield home / ".config/gcloud/application_default_credentials.json"
        yield from (
            self._launch.folder / self._environment[n] for n in names if self._environment.get(n)
        )

    def _guidance(self) -> Iterator[Path]:
        """What it reads at the desk from outside the session's folder, with its imports."""
        project, own = self._project, self._user.folder
        shared = ("settings.json", "settings.local.json", "skills", "commands", "agents")
        for place in project.places:
            if place != project.folder:
                inner = [place / ".claude" / name for name in shared]
                inner += (
                    *loading.instruction_files(place),
                    place / "AGENTS.md",
                    place / ".mcp.json",
                )
                yield from (path for path in inner if path.resolve().is_relative_to(place))
        files = [own / "CLAUDE.md", *own.glob("rules/*")]
        for folder in set(project.folder.parents) - set(project.places):
            files += (
                *loading.instruction_files(folder),
                folder / "AGENTS.md",
                folder / ".mcp.json",
            )
        seen = set()
        while files:
            if (file := files.pop()).resolve() not in seen and file.exists():
                seen.add(file.resolve())
                files += (
                    file.parent / self._expanded(name) for name in IMPORT.findall(text_of(file))
                )
                yield file
        yield from (own / name for name in OBEYED if (own / name).is_symlink())
        yield from (
            link
            for kind in ("agents", "commands")
            for link in own.glob(f"{kind}/*")
            if link.is_symlink()
        )

    def _scripts(self) -> Iterator[Path]:
        """The programs that the user's own hooks and servers name, and their linked skills."""
        commands = [command_of(table(hook)) for it in self._users for *_, hook in hooks_in(it)]
        for _, server in self._own_servers:
            yield from code_of(server, self._user.home)
        for word in (word for command in commands for word in words_in(command)):
            file = Path(self._expanded(word))
            if file.is_absolute() and os.access(file, os.R_OK) and file.is_file():
                yield from [file] * (file.suffix in SCRIPTS or os.access(file, os.X_OK))
        yield from (link for link in self._user.folder.glob("skills/*") if link.is_symlink())

    def _memory(self) -> Iterator[Path]:
        """The notes that Claude Code keeps on this repository, and reads as it works."""
        for place in self._project.places:
            yield (
                self._user.folder / "projects" / re.sub("[^A-Za-z0-9]", "-", str(place)) / "memory"
            )

    def _expanded(self, path: str) -> str:
        return HOME.sub(lambda _: f"{self._user.home}/", path)

    @cached_property
    def _own_servers(self) -> list[tuple[str, Table]]:
        tables = (read_table(self._user.state), *self._project.records)
        found = (pair for each in tables for pair in table(each.get("mcpServers")).items())
        return [(name, table(server)) for name, server in found]

    @property
    def _servers(self) -> list[tuple[str, Table]]:
        trusted = self._project.servers if self._launch.trust else []
        return [*self._own_servers, *((name, table(server)) for name, server in trusted)]


def _name_for(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
