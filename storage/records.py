"""Tables whose rows are frozen dataclasses or pydantic models. Every store is made of these."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import (
    Any,
    Generic,
    Literal,
    Protocol,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.exc import NoResultFound
from sqlalchemy.sql.operators import desc_op
from sqlalchemy.types import TypeEngine

from storage.statements import Driver, Statement

T = TypeVar("T")
Condition = sa.ColumnElement[bool]
Ordering = tuple[sa.ColumnElement[Any], ...]

_PLAIN: Mapping[object, TypeEngine[Any]] = {
    str: sa.Text(),
    int: sa.Integer(),
    float: sa.Double(),
    bool: sa.Boolean(),
    bytes: sa.LargeBinary(),
}


class InTransaction(Protocol):
    @property
    def db(self) -> sa.Connection: ...


class Json(sa.TypeDecorator[Any]):
    """A column that holds a typed value as JSON."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        # Not `dump_json`, which refuses half a surrogate pair before the store can mend it.
        plain = self._adapter.dump_python(value, mode="json")
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Records(Generic[T]):
    """A table with one column for each field of `shape`.

    A column is NOT NULL unless its field may be None, and holds JSON unless the field is a string,
    a number, a boolean or bytes. Each index is the names of its columns, with spaces between.
    What a row `refers_to` cannot be deleted, and the row is deleted with what it is `part_of`.
    Changing any of this needs a migration.
    """

    def __init__(
        self,
        shape: type[T],
        metadata: sa.MetaData,
        name: str,
        *indexes: str,
        key: str = "id",
        refers_to: Mapping[str, "Records[Any]"] | None = None,
        part_of: Mapping[str, "Records[Any]"] | None = None,
    ) -> None:
        links = {each: sa.ForeignKey(other.key) for each, other in (refers_to or {}).items()} | {
            each: sa.ForeignKey(other.key, ondelete="CASCADE")
            for each, other in (part_of or {}).items()
        }
        columns = [
            _column(each, hint, [links[each]] if each in links else [], is_key=each == key)
            for each, hint in _fields(shape).items()
        ]
        named = (sa.Index("_".join([name, "by", *each.split()]), *each.split()) for each in indexes)
        self.table = table = sa.Table(name, metadata, *columns, *named)
        self.c = table.c
        self.key: sa.Column[Any] = table.c[key]
        self.all = table.select()
        self._shape = shape
        self._names = [column.name for column in columns]
        self._queries: WeakKeyDictionary[sa.Select[Any], Statement] = WeakKeyDictionary()
        self._matching: dict[tuple[str, ...], Statement] = {}
        this_one = self.key == sa.bindparam("the_key")
        self._select_one = Statement(self.all.where(this_one))
        self._update_one = Statement(table.update().where(this_one))
        self._delete_one = Statement(table.delete().where(this_one))
        self._insert = Statement(table.insert())
        others = ", ".join(f'"{each}" = excluded."{each}"' for each in self._names if each != key)
        action = f"UPDATE SET {others}" if others else "NOTHING"
        self._upsert = Statement(table.insert(), f' ON CONFLICT ("{key}") DO {action}')

    def get(self, tx: InTransaction, key: str) -> T | None:
        """A transaction reads a record once, however often it asks."""
        known: dict[tuple[object, str], T | None] = Driver.of(tx.db).records
        if (self, key) not in known:
            found = self._records(self._select_one.rows(tx.db, the_key=key))
            known[self, key] = found[0] if found else None
        return known[self, key]

    def one(self, tx: InTransaction, key: str) -> T:
        """The record that another one refers to."""
        if (record := self.get(tx, key)) is None:
            raise NoResultFound(f"A row of {self.table.name} is missing.")
        return record

    def find(
        self, tx: InTransaction, *where: Condition, by: Ordering = (), limit: int | None = None
    ) -> list[T]:
        """The matching records. Of those that `by` leaves tied, the oldest comes first."""
        query = self._ordered(tx, self.all.where(*where), by).limit(limit)
        return self._records(tx.db.execute(query))

    def first(self, tx: InTransaction, *where: Condition, by: Ordering = ()) -> T | None:
        return next(iter(self.find(tx, *where, by=by, limit=1)), None)

    def having(self, tx: InTransaction, /, **values: str | int) -> list[T]:
        """As `find` for columns that equal these values, and several times as fast."""
        if not (statement := self._matching.get(key := (tx.db.dialect.name, *values))):
            query = self.all.where(*(self.c[name] == sa.bindparam(name) for name in values))
            statement = self._matching[key] = Statement(self._ordered(tx, query, ()))
        return self._records(statement.rows(tx.db, **values))

    def all_of(self, tx: InTransaction, query: sa.Select[Any], **values: object) -> list[T]:
        """Runs a frequent query, built once from `all`: building costs more than running."""
        if not (statement := self._queries.get(query)):
            # A copy, since the statement would keep its own key alive.
            statement = self._queries[query] = Statement(query.where())
        return self._records(statement.rows(tx.db, **values))

    def first_of(self, tx: InTransaction, query: sa.Select[Any], /, **values: object) -> T | None:
        return next(iter(self.all_of(tx, query, **values)), None)

    def count(self, tx: InTransaction, *where: Condition) -> int:
        return tx.db.scalar(sa.select(sa.func.count()).select_from(self.table).where(*where)) or 0

    def save(self, tx: InTransaction, record: T) -> T:
        self._write(tx, self._upsert, vars(record), getattr(record, self.key.name))
        return record

    def add(self, tx: InTransaction, record: T) -> None:
        self._write(tx, self._insert, vars(record), getattr(record, self.key.name))

    def amend(self, tx: InTransaction, key: str, /, **values: object) -> None:
        """Set columns other than the key to plain values."""
        self._write(tx, self._update_one, values | {"the_key": key}, key)

    def remove(self, tx: InTransaction, key: str) -> None:
        self._delete_one.run(tx.db, the_key=key)

    def change(self, tx: InTransaction, *where: Condition, **values: object) -> int:
        return tx.db.execute(self.table.update().where(*where).values(values)).rowcount

    def delete(self, tx: InTransaction, *where: Condition) -> int:
        return tx.db.execute(self.table.delete().where(*where)).rowcount

    def keyed(self, prefix: str) -> Condition:
        """Keys that start so. As a range, since LIKE would read the whole table."""
        return self.key.between(prefix, prefix + chr(sys.maxunicode))

    def next_position(self, tx: InTransaction) -> int:
        """The next number, for a table that keeps its order in a `position` column."""
        return int(self._last_position.scalar(tx.db) or 0) + 1

    @cached_property
    def _last_position(self) -> Statement:
        return Statement(sa.select(sa.func.max(self.c.position)))

    def _write(
        self, tx: InTransaction, statement: Statement, values: Mapping[str, object], key: str
    ) -> None:
        driver = Driver.of(tx.db)
        driver.records.pop((self, key), None)
        statement.write(driver, tx.db.dialect, values)

    def _records(self, rows: Iterable[Sequence[Any]]) -> list[T]:
        return [self._shape(**dict(zip(self._names, row, strict=True))) for row in rows]

    def _ordered(self, tx: InTransaction, query: sa.Select[Any], by: Ordering) -> sa.Select[Any]:
        if tx.db.dialect.name != "sqlite":  # which breaks ties by age unasked
            by = (*map(_none_lowest, by), sa.literal_column("rowid"))
        return query.order_by(*by)


def _fields(shape: Any) -> dict[str, Any]:
    if is_dataclass(shape):
        hints = get_type_hints(shape)
        return {each.name: hints[each.name] for each in fields(shape)}
    return {name: each.annotation for name, each in shape.model_fields.items()}


def _column(
    name: str, hint: Any, links: Sequence[sa.ForeignKey], *, is_key: bool
) -> sa.Column[Any]:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds = {
        type(get_args(each)[0]) if get_origin(each) is Literal else each
        for each in options
        if each is not NoneType
    }
    kind = _PLAIN.get(kinds.pop()) if len(kinds) == 1 else None
    nullable = NoneType in options
    return sa.Column(name, kind or Json(hint), *links, primary_key=is_key, nullable=nullable)


def _none_lowest(term: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Sorts NULL lowest, as SQLite does. Only where it can occur, or indexes would go unused."""
    column = term.element if isinstance(term, sa.UnaryExpression) else term
    if not getattr(column, "nullable", False):
        return term
    descending = isinstance(term, sa.UnaryExpression) and term.modifier is desc_op
    return term.nulls_last() if descending else term.nulls_first()
