"""Connections to a PostgreSQL server, and what an operator needs to know of it."""

import socket
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from storage.faults import first_line
from storage.migrate import StoreError

OLDEST_VERSION = 14  # the first that can end a silent session
CONNECT_SECONDS = 3


class UnreachableError(StoreError):
    """The server did not answer, or turned the connection away. That may pass."""


class ServerConnection:
    """A connection whose waiting thread can be freed from outside, however silent the network."""

    def __init__(self, url: str) -> None:
        try:
            self.db: psycopg.Connection[Any] = psycopg.connect(
                autocommit=True, client_encoding="UTF8", **_options(url)
            )
        except psycopg.Error as error:
            why = f"Cannot reach PostgreSQL: {first_line(error)}. Check gateway.database_url."
            raise UnreachableError(why) from None
        self._socket = socket.socket(fileno=socket.dup(self.db.fileno()))

    def ask(self, statement: str, *values: object) -> Any:
        """The first value of the answer, if there is one."""
        cursor = self.db.execute(statement, values or None)
        return (cursor.fetchone() or [None])[0] if cursor.description else None

    def abort(self) -> None:
        with suppress(OSError), self._socket:
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.db.close()
        self._socket.close()

    def check_server(self) -> None:
        if self.db.info.server_version < OLDEST_VERSION * 10_000:
            raise StoreError(f"PostgreSQL is too old. Upgrade it to {OLDEST_VERSION} or later.")
        if self.db.info.parameter_status("server_encoding") != "UTF8":
            raise StoreError("The database is not in UTF-8. Make one with: createdb -E UTF8")
        if self.ask("SHOW transaction_read_only") == "on":
            why = "PostgreSQL is read-only, as a replica is. Name the primary in database_url."
            raise UnreachableError(why)
        if not self.ask("SELECT has_database_privilege(current_database(), 'CREATE')"):
            raise StoreError("This user may not create schemas. Make it the database's owner.")


def _options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.Error:  # its text quotes the address, password and all
        why = "gateway.database_url is malformed. Percent-encode its password, and check the rest."
        raise StoreError(why) from None
    given.pop("client_encoding", None)
    return {"connect_timeout": CONNECT_SECONDS, "application_name": "orcalink"} | given
