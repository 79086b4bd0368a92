"""What `confine.js` is told."""

from collections.abc import Iterable, Mapping, Sequence

from host_agent.harnesses.protocol import Sandbox


def confining(
    sandbox: Sandbox, servers: Iterable[tuple[Sequence[str], Mapping[str, object]]]
) -> dict[str, object]:
    """`servers` has each MCP server's command line, and the variables that its settings give it.

    It keeps those, though they may be keys that no other command gets.
    """
    keeping = [{"command": words, "keep": " ".join(given)} for words, given in servers if given]
    return {"wrapper": str(sandbox.wrapper), "shell": str(sandbox.shell), "servers": keeping}
