"""Keeps the host's MCP server apart from a harness's own."""

from collections.abc import Collection
from dataclasses import replace

from host_agent.harnesses.protocol import Launch


def named_apart(launch: Launch, theirs: Collection[str]) -> Launch:
    """With the host's server under a name that none of the user's servers begins with.

    A tool's name begins with its server's, so theirs would pass for the host's and need no permit.
    """
    if not (server := launch.tools):
        return launch
    while any(name.startswith(server.name) for name in theirs):
        server = replace(server, name=f"{server.name}2")
    return replace(launch, tools=server)
