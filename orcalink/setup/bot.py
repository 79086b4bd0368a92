"""Gets a bot's settings by flags, questions or a QR code, until its platform accepts them."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import entry_points

from pydantic import SecretStr

from channels.protocol import AnyChannelKind, ChannelError, Finding, Register, Surroundings
from orcalink.errors import StartError
from orcalink.process import announce, claim
from orcalink.settings import tables
from orcalink.settings.faults import unknown_key
from orcalink.settings.file import SettingsFile
from orcalink.setup import checks
from orcalink.setup.questions import ask, choose, folded, until_right


def choose_kind(flag: str) -> tuple[str, AnyChannelKind]:
    kinds = entry_points(group="orcalink.channels")
    names = sorted(kinds.names)
    if not (name := folded(flag)):
        titles = {each: kinds[each].load().setup.title for each in names}
        name = choose("Where will you chat with the bot?", "--channel", titles)
    if name not in names:
        raise StartError(f'--channel: "{name}" {unknown_key(name, names)}')
    return name, kinds[name].load()


def read_flags(flags: Sequence[str], kind: AnyChannelKind) -> dict[str, str]:
    given = {}
    for flag in flags:
        key, equals, value = flag.partition("=")
        key = folded(key).replace("-", "_")
        if not equals or key not in kind.settings.model_fields:  # unquoted: it may be a token
            keys = ", ".join(kind.settings.model_fields)
            raise StartError(f"Write --set KEY=VALUE, where KEY is one of: {keys}.")
        given[key] = value.strip()
    return given


def obtain(
    draft: SettingsFile, name: str, kind: AnyChannelKind, given: Mapping[str, str]
) -> dict[str, str]:
    """The channel's table, as it is to be written: a `${VARIABLE}` stays one."""
    setup, table = kind.setup, dict(given)
    around = checks.surroundings(tables.data_dir(draft) / "gateway", name)
    missing = [key for key in setup.questions if key not in given]

    def check() -> Sequence[Finding]:
        findings = asyncio.run(checks.check_channel(_choice(draft, name, table), around))
        checks.show(name, findings)
        return findings

    def attempt() -> None:
        for key in missing:
            secret = kind.settings.model_fields[key].annotation is SecretStr
            question = setup.questions[key] + (" (hidden)" if secret else "")
            table[key] = ask(question, f"--set {key}=VALUE", table.get(key), secret=secret)
        if any(finding.level == "fail" for finding in check()):
            raise StartError("Mend that, and try again.")

    if len(missing) == len(setup.questions):
        announce(f"\n{setup.steps}\n")
        if setup.register:  # a new bot is kept even if its scopes still wait for an admin
            table |= _register(setup.register, given, around)
            check()
            return table
    if missing:
        until_right(attempt)
    else:
        attempt()
    return table


def _register(
    register: Register, given: Mapping[str, str], around: Surroundings
) -> Mapping[str, str]:
    async def scan() -> Mapping[str, str]:
        return await register(given, around)

    with claim(around.folder.parent.parent):
        for folder in (around.folder.parent, around.folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        try:
            return asyncio.run(scan())
        except ChannelError as failure:
            raise StartError(str(failure)) from None


def _choice(draft: SettingsFile, name: str, table: Mapping[str, str]) -> tables.ChannelChoice:
    try:
        return tables.channels(replace(draft, tables={"channels": {name: table}}))[name]
    except StartError as fault:  # there is no file yet to name
        raise StartError(str(fault).replace(f"{draft.path}: channels.{name}.", "")) from None
