"""Features edit no list, so nothing else would notice two of them claiming one name."""

import re
import tomllib
from collections import Counter
from importlib.resources import files

from gateway.calls import Command, OnEvent, ReplyTo
from gateway.calls.declarations import declared
from gateway.commands.help import AREAS


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_declaration_hides_another():
    assert repeated(each.name for each in set(declared(Command))) == []
    assert repeated(each.order for each in set(declared(ReplyTo))) == []
    assert repeated(each.event for each in set(declared(OnEvent))) == []


def test_no_text_hides_another():
    topics = [file for file in files("cards.wording").iterdir() if file.name.endswith(".toml")]
    keys = [
        (file.name.partition(".")[0], key)
        for file in topics
        for key in tomllib.loads(file.read_text("utf-8"))
    ]
    assert keys and repeated(keys) == []


def test_a_command_that_can_be_typed_fits_the_help_and_a_platforms_menu():
    for command in filter(lambda each: each.area, declared(Command)):
        assert command.area in AREAS, command.name
        assert re.fullmatch(r"[a-z0-9_]{1,32}", command.name)
