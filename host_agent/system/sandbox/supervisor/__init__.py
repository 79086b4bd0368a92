"""The process that keeps one session's sandbox: its namespaces, its commands and its proxy.

It runs outside the sandbox and apart from the host, so that work goes on while the host restarts.
It imports only the standard library, to stay small. It has no threads, and forks for each
connection.
"""
