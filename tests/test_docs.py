"""The manual's reference pages list exactly the public surface, and its links lead somewhere."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args, get_origin

import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel
from typer.main import get_command

from gateway.service import all_handlers
from gateway.settings import PersonSettings
from host_agent.settings import HostSettings
from host_agent.tools.tool import Tool
from orcalink.cli import app
from orcalink.monitoring.settings import MonitoringSettings
from orcalink.settings.file import TOP_LEVEL
from orcalink.settings.gateway import GatewaySettings
from orcalink.settings.tables import RelaySettings
from tests.host_agent.rig import Rig

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES = [*READMES, *sorted(DOCS.rglob("*.md"))]
TABLES = {
    "gateway": GatewaySettings,
    "people.NAME": PersonSettings,
    "host": HostSettings,
    "relay": RelaySettings,
    "monitoring": MonitoringSettings,
}


def rows(page, heading=""):
    """The cells of the table rows that open with code, on a page or under one of its headings."""
    text = (DOCS / page).read_text("utf-8")
    if heading:
        text = text.partition(f"# {heading}\n")[2].partition("\n##")[0]
    lines = (line for line in text.splitlines() if line.startswith("| `"))
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def named(table, pattern):
    return sorted(name for first, *_ in table for name in re.findall(pattern, first))


def tables_of(path, model):
    """Each table's heading and plain keys, for a model and those within it."""
    keys = {}
    for key, field in model.model_fields.items():
        shape = field.annotation
        inner = (each for each in (shape, *get_args(shape)) if isinstance(each, type))
        if table := next((each for each in inner if issubclass(each, BaseModel)), None):
            form = {dict: "{}.NAME", Mapping: "{}.NAME", tuple: "[{}]"}.get(get_origin(shape), "{}")
            yield from tables_of(form.format(f"{path}.{key}"), table)
        else:
            keys[key] = field
    yield f"`[{path}]`", keys


SETTINGS = dict(table for root in TABLES.items() for table in tables_of(*root))


def test_the_settings_page_has_every_table():
    page = (DOCS / "reference/settings.md").read_text("utf-8")
    assert set(re.findall(r"^### (.*)", page, re.MULTILINE)) == {*SETTINGS, "`[channels.NAME]`"}
    assert all(re.search(rf"`\[?{key}\b", page) for key in TOP_LEVEL)


@pytest.mark.parametrize("heading", SETTINGS)
def test_a_table_of_settings_has_each_key_once_with_its_default(heading):
    table, fields = rows("reference/settings.md", heading), SETTINGS[heading]
    assert named(table, r"`(\w+)`") == sorted(fields)
    for row in table:
        for field in (fields[key] for key in named([row], r"`(\w+)`")):
            if field.is_required():
                assert row[1] == "Required", row
            elif not field.default_factory and field.default not in (None, "", (), {}):
                assert row[1] == f"`{json.dumps(field.default)}`", row


@pytest.mark.parametrize("kind", entry_points(group="orcalink.channels"), ids=lambda k: k.name)
def test_a_channels_page_shows_each_of_its_keys(kind):
    page = DOCS / "operate/channels" / f"{kind.name}.md"
    example = re.search(
        rf"\[channels.{kind.name}\]\n(.*?)\n *(\n|```)", page.read_text("utf-8"), re.S
    )
    assert set(re.findall(r"(\w+) = ", example[1])) == set(kind.load().settings.model_fields)
    assert page in {target for target, _ in links(DOCS / "reference/settings.md")}


def test_every_chat_command_is_listed_once():
    typeable = {command.name for command in all_handlers().commands.values() if command.area}
    assert named(rows("reference/chat.md", "Commands"), r"`/(\w+)") == sorted(typeable)


def commands_under(words, command):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands_under(f"{words} {name}", inner)


def test_every_subcommand_and_flag_is_listed_once():
    commands, table = dict(commands_under("orcalink", get_command(app))), rows("reference/cli.md")
    leaves = [words for words, each in commands.items() if not hasattr(each, "commands")]
    assert named(table, r"`(orcalink(?: [a-z]+)+)") == sorted(leaves)
    options = {name for each in commands.values() for param in each.params for name in param.opts}
    flags = {"--help", *(name for name in options if name.startswith("-"))}
    assert named(table, r"`(--[\w-]+)") == sorted(flags)


async def test_every_tool_is_listed_once_with_its_arguments(tmp_path, monkeypatch):
    arguments, make = {}, Tool.__init__

    def note(tool, *given, **keywords):
        make(tool, *given, **keywords)
        fields = tool.arguments.model_fields.items()
        arguments[tool.name] = {key if each.is_required() else f"*{key}*" for key, each in fields}

    monkeypatch.setattr(Tool, "__init__", note)
    memory = {"powercontext_url": "http://127.0.0.1:9"}  # never called, since no turn runs
    async with Rig(tmp_path, desktop="control", memory=memory).running():
        table = rows("reference/tools.md")
    assert named(table, r"`(\w+)`") == sorted(arguments)
    assert {row[0].strip("`"): set(re.findall(r"[\w*]+", row[1])) for row in table} == arguments


def test_every_extra_is_listed_once():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = named(rows("operate/setup.md", "Installing"), r"`(\w+)`")
    assert listed == sorted(project["optional-dependencies"])


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each relative link or picture."""
    for token in (each for block in tokens(page) for each in (block, *(block.children or ()))):
        in_html = re.findall(r'src="(.*?)"', token.content) if "html" in token.type else []
        for address in (token.attrs.get("href"), token.attrs.get("src"), *in_html):
            if address and "://" not in address:
                path, _, anchor = address.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    blocks = tokens(page)
    headings = (
        blocks[n + 1].content for n, each in enumerate(blocks) if each.type == "heading_open"
    )
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


@pytest.mark.parametrize("readme", READMES, ids=lambda readme: readme.name)
def test_every_page_is_two_links_from_the_readme(readme):
    near = {target for target, _ in links(readme) if target.suffix == ".md"} - {*READMES}
    assert {*PAGES} - {*READMES} <= near | {target for page in near for target, _ in links(page)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_source_path_exists(page):
    packages = "bench|cards|channels|gateway|host_agent|relay|storage|tests"
    paths = re.findall(rf"`((?:{packages})/[a-z_/]*(?:\.py)?)`", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert {*DOCS.rglob("*.md")} - {index} <= {target for target, _ in links(index)}
