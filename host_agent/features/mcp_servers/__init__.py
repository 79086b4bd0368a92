"""The MCP servers that a project attaches.

The host is their client, and offers their tools through `orca`. So every harness gets them alike,
each call is gated in one place, and no agent holds a server's credentials.
"""
