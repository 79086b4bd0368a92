"""The `[host.memory]` table. Without it, each project has Markdown notes."""

import re
from typing import Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from host_agent.setting_types import Table
from host_agent.workstation.settings import WorkstationSettings

LONGEST_SCOPE = 256


class MemorySettings(Table):
    powercontext_url: HttpUrl | None = None
    token: SecretStr | None = None
    scope_id: str = Field(default="", max_length=LONGEST_SCOPE)
    capture: bool = True

    @model_validator(mode="after")
    def _names_a_server(self) -> Self:
        url = self.powercontext_url
        if url is None and (given := sorted(self.model_fields_set - {"powercontext_url"})):
            raise ValueError(f"{given[0]} is for a PowerContext server: add powercontext_url")
        if url and (url.username or url.password or url.query):
            raise ValueError("give powercontext_url a plain address, and put the secret in token")
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token.get_secret_value()):
            raise ValueError("token is empty, or has a space or an odd character: copy it again")
        return self


class WithMemory(WorkstationSettings):
    memory: MemorySettings = MemorySettings()

    @property
    def secrets(self) -> set[str]:
        token = self.memory.token
        return super().secrets | ({token.get_secret_value()} if token else set())
