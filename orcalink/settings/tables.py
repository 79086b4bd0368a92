"""The tables that only the wiring reads, and the checks that span tables."""

import getpass
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr

from channels.protocol import AnyChannelKind
from gateway.settings import HOW_TO_LEARN_AN_ID, PersonSettings
from orcalink.settings.faults import unknown_key
from orcalink.settings.file import SettingsFile

log = logging.getLogger(__name__)

SHORTEST_TOKEN = 16


def host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    if not host or "/" in host or not (port.isascii() and port.isdigit() and int(port) < 2**16):
        raise ValueError('write a host and a port, such as "127.0.0.1:8740"')
    return host.strip("[]"), int(port)


def local_url(listen: str) -> str:
    """Where this machine reaches its own listener."""
    host, port = host_and_port(listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(listen: str) -> str:
    host_and_port(listen)
    return listen


def _web_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError('write a whole address, such as "https://bot.example.com"')
    return parts.geturl().rstrip("/")


def _token(token: SecretStr) -> SecretStr:
    if len(token.get_secret_value()) < SHORTEST_TOKEN:
        raise ValueError(f"use {SHORTEST_TOKEN} or more random characters")
    return token


def _nats_url(url: SecretStr) -> SecretStr:
    """One server is enough: it names the rest of its cluster."""
    parts = urlsplit(url.get_secret_value())
    if parts.scheme not in ("nats", "tls") or not parts.hostname or any(parts[2:]):
        raise ValueError('write it like "nats://USER:PASSWORD@HOST:4222", with no other / ? or #')
    if not find_spec("nats"):
        raise ValueError("needs the nats extra. Install Orcalink again as '.[nats]'")
    return url


def passwords_in(url: SecretStr) -> set[str]:
    """The passwords in a URL, both as written and decoded."""
    found = re.findall(r"://[^:@/]*:([^@/]+)@|[?&](?:ssl)?password=([^&]+)", url.get_secret_value())
    return {form for pair in found for each in pair if each for form in (each, unquote(each))}


Listen = Annotated[str, AfterValidator(_listen)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Token = Annotated[SecretStr, AfterValidator(_token)]


class RelaySettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    listen: Listen = "127.0.0.1:8742"
    gateways: dict[Annotated[str, Field(max_length=60)], Token]
    nats_url: Annotated[SecretStr, AfterValidator(_nats_url)] | None = None


@dataclass(frozen=True)
class ChannelChoice:
    kind_name: str
    kind: AnyChannelKind
    settings: BaseModel


def data_dir(file: SettingsFile) -> Path:
    if "data_dir" not in file.tables:
        return user_data_path("orcalink", appauthor=False)
    return file.path.parent / Path(file.load(str, "data_dir")).expanduser()


def channels(file: SettingsFile) -> dict[str, ChannelChoice]:
    """The configured channels, by name. Only their kinds are imported."""
    kinds = entry_points(group="orcalink.channels")
    chosen = {}
    for name, table in (file.load(dict[str, dict[str, Any]], "channels") or {"web": {}}).items():
        if not name.replace("-", "_").isidentifier() or name.lower() in chosen:
            raise file.fault(f"channels.{name}", "needs a name of its own, in letters and digits.")
        kind_name = str(table.get("kind", name)).lower()
        if kind_name not in kinds.names:
            fix = unknown_key(kind_name, sorted(kinds.names))
            raise file.fault(f"channels.{name}.kind", f'"{kind_name}" {fix}')
        kind: AnyChannelKind = kinds[kind_name].load()
        settings = file.load(kind.settings, "channels", name, without={"kind"})
        chosen[name.lower()] = ChannelChoice(kind_name, kind, settings)
    return chosen


def people(file: SettingsFile, chosen: Mapping[str, ChannelChoice]) -> dict[str, PersonSettings]:
    """The people, by name. With nobody configured, whoever runs Orcalink is its admin."""
    everyone = file.load(dict[str, PersonSettings], "people")
    owners: dict[str, str] = {}
    for name, person in everyone.items():
        for account in person.accounts:
            if owners.setdefault(account, name) != name:
                fix = f"{account} is also {owners[account]}'s. Keep it in one place."
                raise file.fault(f"people.{name}.accounts", fix)
            channel, _, user = account.partition(":")
            if channel in chosen and not re.fullmatch(chosen[channel].kind.user_id, user):
                fix = f'"{user}" is not a user\'s id there. {HOW_TO_LEARN_AN_ID}.'
                raise file.fault(f"people.{name}.accounts", fix)
            if channel not in chosen:
                log.warning(
                    "%s: people.%s.accounts: there is no [channels.%s]", file.path, name, channel
                )
    everyone = everyone or {getpass.getuser(): PersonSettings(role="admin")}
    # The web chat has no ids of its own, so unless some are listed everyone gets their name.
    listed = {account.partition(":")[0] for account in owners}
    for channel in (n for n, each in chosen.items() if each.kind_name == "web" and n not in listed):
        for name, person in everyone.items():
            person.accounts += (f"{channel}:{name}",)
    return everyone


def secrets_in(value: object) -> Iterator[str]:
    """Every `SecretStr` in some settings."""
    match value:
        case SecretStr():
            yield value.get_secret_value()
            yield from passwords_in(value)
        case BaseModel():
            yield from secrets_in(dict(value))
        case dict():
            for item in value.values():
                yield from secrets_in(item)
