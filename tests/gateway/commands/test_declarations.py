"""Features edit no list, so nothing else would notice two of them claiming one name."""

import re
import tomllib
from collections import Counter
from importlib.resources import files
from types import SimpleNamespace

import pytest

from gateway.calls import Handlers, command
from gateway.commands.help import AREAS
from gateway.service import all_handlers


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_a_declaration_that_would_hide_another_is_refused():
    twins = [SimpleNamespace(it=command("twin", "work")(lambda call, _: None)) for _ in range(2)]
    with pytest.raises(ValueError, match="twin"):
        Handlers.of(twins)


def test_no_text_hides_another():
    topics = [file for file in files("cards.wording").iterdir() if file.name.endswith(".toml")]
    keys = [
        (file.name.partition(".")[0], key)
        for file in topics
        for key in tomllib.loads(file.read_text("utf-8"))
    ]
    assert keys and repeated(keys) == []


def test_a_command_that_can_be_typed_fits_the_help_and_a_platforms_menu():
    for listed in all_handlers().commands.values():
        assert listed.area in AREAS, listed.name
        assert re.fullmatch(r"[a-z0-9_]{1,32}", listed.name)
