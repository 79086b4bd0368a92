"""Writes the settings file, keeping its comments and its order."""

from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument

from orcalink.errors import StartError
from orcalink.settings.file import default_path
from relay.private import write_private


def located(config: Path | None) -> Path:
    return (config or default_path()).expanduser().absolute()


def command_line(command: str, path: Path) -> str:
    """What to type to run a command on these settings."""
    shown = f'"{path}"' if " " in str(path) else path
    return f"orcalink {command}" + ("" if path == default_path() else f" --config {shown}")


def document_at(path: Path) -> TOMLDocument:
    """The file as an editable document. It has been read before, so it parses."""
    return tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")


def table_in(document: TOMLDocument, *keys: str) -> MutableMapping[str, Any]:
    """The table under `keys`, which is made if it is not there."""
    table: MutableMapping[str, Any] = document
    for key in keys:
        if key not in table:
            table[key] = {}
        table = table[key]
    return table


def save(document: TOMLDocument, path: Path) -> None:
    try:
        write_private(path.resolve(), tomlkit.dumps(document).encode())  # a symlink stays one
    except OSError as error:
        raise StartError(f"Cannot write {path}: {error.strerror}. Check its folder.") from None
