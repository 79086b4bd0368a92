"""Makes PostgreSQL treat a schema that was written for SQLite as SQLite does."""

from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Engine, Integer, StaticPool, Text, create_engine, event, inspect
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg
from sqlalchemy.ext.compiler import compiles

from storage.migrate import StoreError
from storage.text import escaped, mend_parameters, unescaped


@compiles(Integer, "postgresql")
def _sixty_four_bits(*_: object, **_options: object) -> str:
    return "BIGINT"


@compiles(Text, "postgresql")
def _ordered_by_code_point(*_: object, **_options: object) -> str:
    return 'TEXT COLLATE "C"'


class _Statements(PGCompiler_psycopg):
    def render_bind_cast(self, type_: Any, dbapi_type: Any, sqltext: str) -> str:
        """The driver sizes a number by its value, where either cast would be wrong for some."""
        if isinstance(dbapi_type, Integer):
            return sqltext
        return str(super().render_bind_cast(type_, dbapi_type, sqltext))  # type: ignore[no-untyped-call]


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return unescaped(str(data, "utf-8"))


def engine_on(connect: Callable[[], psycopg.Connection[Any]]) -> Engine:
    def opened() -> psycopg.Connection[Any]:
        connection = connect()
        connection.adapters.register_loader("text", _TextLoader)
        return connection

    # Parameters hold prompts, which must not reach a log through an error's text.
    engine = create_engine(
        "postgresql+psycopg://", creator=opened, poolclass=StaticPool, hide_parameters=True
    )
    engine.dialect.statement_compiler = _Statements
    mend_parameters(engine, escaped)
    event.listen(engine, "commit", _refuse_if_aborted)
    return engine


def number_rows(db: Connection) -> None:
    """Gives each table SQLite's `rowid`: without it, an update changes a row's place in a scan."""
    for (_, table), columns in inspect(db).get_multi_columns().items():
        if table != "alembic_version" and all(each["name"] != "rowid" for each in columns):
            numbered = "rowid bigint GENERATED ALWAYS AS IDENTITY"
            db.exec_driver_sql(f'ALTER TABLE "{table}" ADD COLUMN {numbered}')


def _refuse_if_aborted(db: Connection) -> None:
    """After an error outside a savepoint, PostgreSQL answers COMMIT by quietly rolling back."""
    driver = db.connection.driver_connection
    if driver and driver.info.transaction_status == TransactionStatus.INERROR:
        driver.rollback()
        raise StoreError("Nothing was stored: a statement failed outside a savepoint.")
