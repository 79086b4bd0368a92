"""A project's `mcp` table: the servers that it attaches, by name."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from host_agent.policy.redaction import credentials_in, maskable
from host_agent.setting_types import Arguments, Table
from host_agent.workstation.settings import ProjectSettings

LONGEST_NAME = 24  # with a tool's, it has to fit in what a model takes for a name
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]


class ServerSettings(Table):
    command: Trimmed = ""
    args: Arguments = ()
    env: dict[str, str] = Field(default={}, repr=False)
    url: Trimmed = Field(default="", repr=False)
    token: Trimmed = Field(default="", repr=False)

    @property
    def secrets(self) -> set[str]:
        return maskable(credentials_in({**self.env, "url": self.url, "token": self.token}))

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        local, remote = self.command or self.args or self.env, self.url or self.token
        if (local and remote) or not (self.command or self.url):
            raise ValueError("give either `command` (with `args`, `env`) or `url` (with `token`)")
        address = urlsplit(self.url)
        if self.url and not (address.scheme in ("http", "https") and address.hostname):
            raise ValueError("`url` has to start with http:// or https://")
        if not (self.token.isascii() and self.token.isprintable()):
            raise ValueError("`token` has a line break or a character outside ASCII: copy it again")
        return self


def _is_a_name(written: str) -> str:
    name = written.strip().lower()
    if name == "orca":
        raise ValueError("the name `orca` is Orcalink's own: choose another")
    if len(name) > LONGEST_NAME or not re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", name):
        raise ValueError(
            f"name a server with up to {LONGEST_NAME} letters and digits, such as `my-db`"
        )
    return name


ServerName = Annotated[str, AfterValidator(_is_a_name)]


class WithServers(ProjectSettings):
    mcp: dict[ServerName, ServerSettings] = Field(default={})

    @property
    def secrets(self) -> set[str]:
        return super().secrets.union(*(server.secrets for server in self.mcp.values()))
