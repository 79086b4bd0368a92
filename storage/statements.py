"""Statements that are compiled once, and then handed straight to the database's driver.

SQLAlchemy spends ten times as long on executing a small statement as SQLite does.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.visitors import iterate

from storage.faults import Fault, diagnose
from storage.text import encodable, escaped

Convert = Callable[[Any], Any]
Clause = sa.Select[Any] | sa.Insert | sa.Update | sa.Delete


class Driver:
    """The driver under one connection, and what has happened in its present transaction."""

    def __init__(self, db: sa.Connection) -> None:
        self.fault: Fault | None = None
        self.wrote = False
        self.records: dict[tuple[object, str], Any] = {}  # read by key, and not changed since
        self._db = db
        self._cursor = db.connection.cursor()
        sa.event.listen(db, "begin", lambda _: self.records.clear())
        sa.event.listen(db, "after_cursor_execute", self._note_statement)

    @staticmethod
    def of(db: sa.Connection) -> "Driver":
        if (driver := db.info.get(Driver)) is None or driver._db is not db:
            driver = db.info[Driver] = Driver(db)
        if not db.in_transaction():
            db.begin()
        return cast(Driver, driver)

    def execute(self, sql: str, parameters: Any = (), *, fetch: bool = False) -> Any:
        """Returns the rows, or else their number. It raises what SQLAlchemy would."""
        cursor, dialect = self._cursor, self._db.dialect
        try:
            cursor.execute(sql, parameters)
            return cursor.fetchall() if fetch else cursor.rowcount
        except dialect.loaded_dbapi.Error as error:
            self.note_error(error, lost=dialect.is_disconnect(error, self._db.connection, cursor))
            base = dialect.loaded_dbapi.Error
            raise DBAPIError.instance(sql, None, error, base, True, dialect=dialect) from error

    def column_types(self) -> list[Any]:
        return [each[1] for each in self._cursor.description]

    def note_error(self, error: BaseException, *, lost: bool) -> None:
        self.fault = self.fault or (Fault("the connection was lost") if lost else diagnose(error))

    def _note_statement(self, _db: object, cursor: DBAPICursor, sql: str, *_: object) -> None:
        if not sql.startswith(("SELECT", "SAVEPOINT", "RELEASE")):
            self.records.clear()
            self.wrote |= cursor.rowcount > 0


@contextmanager
def savepoint(db: sa.Connection) -> Iterator[None]:
    """Undoes what was done within, if that raises. It is a quicker `begin_nested`."""
    driver = Driver.of(db)
    driver.execute("SAVEPOINT part")
    try:
        yield
        driver.execute("RELEASE part")
    except BaseException:
        driver.records.clear()
        if not driver.fault and db.in_transaction():  # or else all of it is undone
            driver.execute("ROLLBACK TO part")
            driver.execute("RELEASE part")
        raise


class Statement:
    """One that is built once and run often, with a `bindparam` for whatever varies.

    An insert or an update sets the columns that it is given values for. `suffix` is more SQL.
    """

    def __init__(self, clause: Clause, suffix: str = "") -> None:
        self._clause = clause.inline() if isinstance(clause, sa.Insert) else clause
        self._suffix = suffix
        binds = (each for each in iterate(clause) if isinstance(each, sa.BindParameter))
        self._lists = [each.key for each in binds if each.expanding and each.required]
        self._compiled: dict[tuple[object, ...], _Compiled] = {}

    def rows(self, db: sa.Connection, /, **values: object) -> list[Sequence[Any]]:
        driver, compiled = Driver.of(db), self._compile(db.dialect, values)
        rows = driver.execute(compiled.sql, compiled.parameters(values), fetch=True)
        if compiled.readers is None:
            columns = zip(self._clause.exported_columns, driver.column_types(), strict=True)
            readers = (
                column.type.dialect_impl(db.dialect).result_processor(db.dialect, kind)
                for column, kind in columns
            )
            compiled.readers = [(at, read) for at, read in enumerate(readers) if read]
        converted: list[Any] = [list(row) for row in rows]
        for row in converted:
            for at, read in compiled.readers:
                row[at] = read(row[at])
        return converted

    def scalar(self, db: sa.Connection, /, **values: object) -> Any:
        rows = self.rows(db, **values)
        return rows[0][0] if rows else None

    def run(self, db: sa.Connection, /, **values: object) -> int:
        """Returns how many rows it changed."""
        if changed := self.write(driver := Driver.of(db), db.dialect, values):
            driver.records.clear()
        return changed

    def write(self, driver: Driver, dialect: sa.Dialect, values: Mapping[str, Any]) -> int:
        """As `run`, for a caller that knows which of the driver's `records` to forget."""
        compiled = self._compile(dialect, values)
        changed: int = driver.execute(compiled.sql, compiled.parameters(values))
        driver.wrote |= changed > 0
        return changed

    def _compile(self, dialect: sa.Dialect, values: Mapping[str, Any]) -> "_Compiled":
        key = dialect.name, *values, *(len(values[name]) for name in self._lists)
        if not (compiled := self._compiled.get(key)):
            compiled = self._compiled[key] = _Compiled(self._clause, self._suffix, dialect, values)
        return compiled


class _Compiled:
    def __init__(
        self, clause: Clause, suffix: str, dialect: sa.Dialect, values: Mapping[str, Any]
    ) -> None:
        compiler = clause.compile(dialect=dialect, column_keys=list(values))
        binds = {name: bind for bind, name in compiler.bind_names.items()}
        if compiler.prefetch:
            raise TypeError("A default that is filled in by Python needs `db.execute`.")
        expanded = compiler.construct_expanded_state(dict(values))
        self.sql = expanded.statement + suffix
        self.readers: list[tuple[int, Convert]] | None = None  # known after the first run
        self._mend = encodable if dialect.name == "sqlite" else escaped
        self._named = expanded.positiontup is None
        self._names = list(expanded.positiontup or expanded.parameters)
        self._constants = {k: v for k, v in expanded.parameters.items() if k not in values}
        self._lists = {k: v for k, v in expanded.parameter_expansion.items() if k in values}
        writers = {
            name: bind.type.dialect_impl(dialect).bind_processor(dialect)
            for name, bind in binds.items()
        } | dict(expanded.processors)
        self._writers = [writers.get(name) for name in self._names]

    def parameters(self, values: Mapping[str, Any]) -> object:
        given, parameters = {**self._constants, **values}, []
        for name, members in self._lists.items():
            given.update(zip(members, values[name], strict=True))
        for name, write in zip(self._names, self._writers, strict=True):
            value = write(given[name]) if write else given[name]
            parameters.append(self._mend(value) if isinstance(value, str) else value)
        return dict(zip(self._names, parameters, strict=True)) if self._named else parameters
