"""`orcalink init`: from a few answers to a settings file."""

import getpass
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit import TOMLDocument

from gateway.settings import PersonSettings
from orcalink.errors import StartError
from orcalink.process import announce
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from orcalink.settings.gateway import GatewaySettings
from orcalink.setup import bot, checks, projects
from orcalink.setup.editing import save, table_in
from orcalink.setup.pair import describe_workstation
from orcalink.setup.questions import ask, confirm, folded, until_right


@dataclass(frozen=True)
class Flags:
    """What is empty here is asked for, or has a default."""

    channel: str
    values: Sequence[str]
    admin: str
    folders: Sequence[str]
    name: str
    listen: str
    data_dir: Path | None
    force: bool


def prepare(path: Path, flags: Flags, environment: Mapping[str, str]) -> str:
    """Writes the settings, unless an earlier try has. Returns the admin's name."""
    if path.exists() and not flags.force:
        if admin := _awaited_admin(path, environment):
            announce(f"Going on with {path}. To start afresh instead, add --force.")
            return admin
        if not confirm(f"{path} exists. Replace it?", "--force"):
            raise StartError(f"{path} is left as it is. To replace it, add --force.")
    document = _begin(flags)
    draft = SettingsFile(path, document.unwrap(), environment)
    _check_room(draft)
    if flags.folders:
        projects.gather(flags.folders)  # a slip in a flag should not cost a QR scan
    admin = flags.admin and _name(flags.admin)
    kind_name, kind = bot.choose_kind(flags.channel)
    table = bot.obtain(draft, kind_name, kind, bot.read_flags(flags.values, kind))
    table_in(document, "channels", kind_name).update(table)
    announce("")
    admin = admin or until_right(lambda: _name(ask("Your name", "--admin", getpass.getuser())))
    table_in(document, "people", admin)["role"] = "admin"
    table_in(document, "host")["owner"] = admin
    describe_workstation(document, flags.name, flags.folders, environment)
    save(document, path)
    announce(f"Wrote {path}")
    return admin


def _begin(flags: Flags) -> TOMLDocument:
    document = tomlkit.parse("# Orcalink's settings. `orcalink doctor` checks them.\n")
    if flags.data_dir:
        document["data_dir"] = str(flags.data_dir.expanduser().absolute())
    if flags.listen:
        table_in(document, "gateway")["listen"] = flags.listen
    return document


def _check_room(draft: SettingsFile) -> None:
    draft.load(GatewaySettings, "gateway")
    folder = tables.data_dir(draft)
    if checks.in_use(folder / "gateway") or checks.in_use(folder / "host"):
        raise StartError(f"Another Orcalink is using {folder}. Stop it, or give --data-dir.")


def _awaited_admin(path: Path, environment: Mapping[str, str]) -> str | None:
    """The one person of a set-up that stopped before their account was known."""
    try:
        people = SettingsFile.read(path, environment).load(dict[str, PersonSettings], "people")
    except StartError:
        return None
    match list(people.items()):
        case [(name, PersonSettings(role="admin", accounts=()))]:
            return name
    return None


def _name(typed: str) -> str:
    name = "-".join(folded(typed).split())
    if not re.fullmatch(r"\w[\w.-]{0,31}", name):
        raise StartError("A name is up to 32 letters, digits and dashes, such as ada.")
    return name
