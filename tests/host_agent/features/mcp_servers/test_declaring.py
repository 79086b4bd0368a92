"""How servers are written in the settings, and what their tools are then called."""

import re

import pytest
from pydantic import ValidationError

from host_agent.features.mcp_servers.names import offered_name
from host_agent.settings import Project


@pytest.mark.parametrize(
    ("name", "table", "advice"),
    [
        (" Orca", {"command": "x"}, "Orcalink's own"),
        ("a__b", {"command": "x"}, "letters and digits"),
        ("db", {}, "either `command`"),
        ("db", {"command": "x", "url": "http://localhost"}, "either `command`"),
        ("db", {"command": "x", "token": "y"}, "either `command`"),
        ("db", {"url": "localhost:80/mcp"}, "http://"),
        ("db", {"url": "http://localhost", "token": "one\ntwo"}, "copy it again"),
        ("db", {"command": "x", "args": "--a --b"}, "write a list"),
    ],
)
def test_a_mistake_says_how_to_mend_it(name, table, advice):
    with pytest.raises(ValidationError, match=advice):
        Project(path="shop", mcp={name: table})


def test_a_name_is_folded_and_secrets_are_known_but_never_printed():
    remote = {"url": "https://ada:password-1@localhost/mcp", "token": " token-123\n"}
    local = {"command": "x", "env": {"API_KEY": "key-12345", "COLOUR": "turquoise"}}
    project = Project(path="shop", mcp={" Mail ": remote, "db": local})
    assert project.mcp["mail"].secrets == {"password-1", "token-123"}
    assert project.mcp["db"].secrets == {"key-12345"}
    assert not re.search("password-1|token-123|key-12345", repr(project))


def test_any_tool_gets_a_name_of_its_own_that_a_model_takes():
    names = []
    for tool in ("a.b", "a_b", "a__b", "_a", "查询", "搜索", "x" * 100, "x" * 101):
        names.append(offered_name("db", tool, names))
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[\w-]{1,64}", f"mcp__orca__{name}", re.ASCII) for name in names)
    assert not any("__" in name for name in names)
