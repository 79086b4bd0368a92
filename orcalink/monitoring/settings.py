"""The `[monitoring]` table."""

from importlib.util import find_spec
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from orcalink.settings.file import SettingsFile
from orcalink.settings.tables import Listen, WebAddress

TRACES_PATH = "/v1/traces"

LogFormat = Literal["text", "json"]


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _collector(address: str) -> str:
    """Collectors' own docs give the address with its path or without."""
    parts = urlsplit(address)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("write only the collector's address, and its login in otlp_headers")
    if not all(find_spec(f"opentelemetry{each}") for each in ("", ".sdk", ".exporter")):
        raise ValueError("needs the otel extra. Install Orcalink again as '.[otel]'")
    return address.removesuffix(TRACES_PATH) + TRACES_PATH


def _header(value: SecretStr) -> SecretStr:
    if not (value.get_secret_value().isascii() and value.get_secret_value().isprintable()):
        raise ValueError("write it on one line, in ASCII")
    return value


class MonitoringSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    log_format: Annotated[LogFormat, BeforeValidator(_lower)] = "text"
    metrics_listen: Listen | None = None
    otlp_endpoint: Annotated[WebAddress, AfterValidator(_collector)] | None = None
    otlp_headers: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[SecretStr, AfterValidator(_header)],
    ] = {}

    @classmethod
    def read(cls, file: SettingsFile, *, spans: bool = False) -> "MonitoringSettings":
        """Only a gateway makes spans, so no other part needs their extra or their variables."""
        unread = () if spans else ("otlp_endpoint", "otlp_headers")
        return file.load(cls, "monitoring", without=unread)

    @property
    def headers(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.otlp_headers.items()}

    @property
    def secrets(self) -> set[str]:
        """The headers' values, also without a scheme such as Bearer."""
        return {form for each in self.headers.values() for form in (each, each.rpartition(" ")[2])}
