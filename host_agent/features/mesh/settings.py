"""The `[host.peers]` and `[host.services]` tables."""

from typing import Annotated, Self, get_args

from pydantic import Field, HttpUrl, SecretStr, model_validator

from host_agent.api.mesh import Api
from host_agent.setting_types import Folded, Listed, Name, Table
from host_agent.workstation.settings import WorkstationSettings


class PeerSettings(Table):
    """Another workstation that may link with this one, and what it may use here."""

    owner: Name | None = None  # None is this workstation's own
    services: Annotated[tuple[Name, ...], Listed] = ()
    projects: Annotated[tuple[str, ...], Listed] = ()  # in which it may start workers


class ServiceSettings(Table):
    """A model server that this workstation can reach, and lends to its peers."""

    url: HttpUrl
    token: SecretStr | None = None
    apis: Annotated[tuple[Annotated[Api, Folded], ...], Listed] = get_args(Api)

    def address(self, path: str) -> str:
        """`path` starts with `/v1`, which `url` may or may not end with."""
        return str(self.url).rstrip("/").removesuffix("/v1") + path

    @property
    def credentials(self) -> dict[str, str]:
        """The headers that carry its token."""
        return {"authorization": f"Bearer {self.token.get_secret_value()}"} if self.token else {}


class WithPeers(WorkstationSettings):
    peers: dict[Name, PeerSettings] = Field(default={})
    services: dict[Name, ServiceSettings] = Field(default={})

    @model_validator(mode="after")
    def _grants_exist(self) -> Self:
        for peer, grants in self.peers.items():
            if missing := sorted(set(grants.services) - set(self.services)):
                raise ValueError(
                    f"peer {peer} is given {missing[0]}: add [host.services.{missing[0]}]"
                )
            if missing := sorted(set(grants.projects) - set(self.projects)):
                raise ValueError(f"peer {peer} is given {missing[0]}: add it to [host.projects]")
        return self

    @property
    def secrets(self) -> set[str]:
        tokens = (service.token for service in self.services.values())
        return super().secrets | {token.get_secret_value() for token in tokens if token}
