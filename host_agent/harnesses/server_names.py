"""Keeps the host's MCP server apart from a harness's own."""

from collections.abc import Collection
from dataclasses import replace

from host_agent.harnesses.protocol import Launch


def named_apart(launch: Launch, theirs: Collection[str]) -> Launch:
    """With the host's server under a name that none of the user's servers begins with.

    A tool's name begins with its server's, so theirs would pass for the host's and need no permit.
    """
    name = launch.tools.name if launch.tools else ""
    while name and any(each.startswith(name) for each in theirs):
        name += "2"
    return renamed(launch, name)


def renamed(launch: Launch, name: str) -> Launch:
    return replace(launch, tools=launch.tools and replace(launch.tools, name=name))
