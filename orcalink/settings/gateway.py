"""The `[gateway]` table. It is apart from the others so that a host never imports a gateway."""

import re
from importlib.util import find_spec
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, SecretStr, model_validator

from gateway.service import FeatureSettings
from gateway.settings import VoiceSettings
from orcalink.settings.tables import Listen, Token, WebAddress, local_url, passwords_in


def _database_url(url: SecretStr) -> SecretStr:
    """The address as libpq reads it. SQLAlchemy's way of writing one is taken too."""
    scheme, _, rest = url.get_secret_value().partition("://")
    if not rest or scheme.lower().partition("+")[0] not in ("postgres", "postgresql"):
        raise ValueError('write it like "postgresql://USER:PASSWORD@HOST/DATABASE"')
    # libpq would take a part of the password for the host or port, and quote it in its errors.
    if "@" in rest.partition("?")[0] and not re.fullmatch(r"[^@/]*@[^@]*(\?.*)?", rest):
        raise ValueError("in its password, write @ as %40 and / as %2F")
    if "orcalink" in passwords_in(url):  # it would be masked in every branch name and path
        raise ValueError('give the database a random password: "orcalink" cannot be kept secret')
    if not find_spec("psycopg"):
        raise ValueError("needs the postgres extra. Install Orcalink again as '.[postgres]'")
    return SecretStr(f"postgresql://{rest}")


class GatewaySettings(FeatureSettings):
    model_config = ConfigDict(extra="forbid")

    listen: Listen = "127.0.0.1:8740"
    public_url: WebAddress | None = None
    relay_url: WebAddress | None = None
    relay_token: Token | None = None
    database_url: Annotated[SecretStr, AfterValidator(_database_url)] | None = None
    voice: VoiceSettings = VoiceSettings()

    @property
    def url(self) -> str:
        """The address in invites and links."""
        return self.public_url or local_url(self.listen)

    @model_validator(mode="after")
    def _relay_is_whole(self) -> Self:
        if bool(self.relay_url) != bool(self.relay_token):
            raise ValueError("a separate relay needs both relay_url and relay_token")
        return self
