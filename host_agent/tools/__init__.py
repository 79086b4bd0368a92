"""The MCP server named `orca`, through which agents reach the host."""
