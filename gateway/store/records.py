"""Tables whose rows are frozen dataclasses."""

import json
import sys
from collections.abc import Callable
from functools import cached_property
from types import NoneType
from typing import Any, Generic, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Dialect,
    Select,
    Table,
    Text,
    TypeDecorator,
    UnaryExpression,
    bindparam,
    func,
    literal_column,
    select,
)
from sqlalchemy.sql.operators import desc_op

from gateway.store.transaction import Tx

T = TypeVar("T")
Condition = ColumnElement[bool]


class Json(TypeDecorator[Any]):
    """A column that holds a typed value as JSON."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        # Not `dump_json`, which refuses half a surrogate pair before the store can mend it.
        plain = self._adapter.dump_python(value, mode="json")
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Records(Generic[T]):
    """The table's columns are the dataclass's fields, and `id` is its key."""

    def __init__(self, shape: Callable[..., T], table: Table) -> None:
        self.c = table.c
        self._shape = shape
        self._table = table
        self._optional = {n for n, t in get_type_hints(shape).items() if NoneType in get_args(t)}
        self._select_one = table.select().where(table.c.id == bindparam("wanted"))
        self._update_one = table.update().where(table.c.id == bindparam("wanted"))
        self._insert = table.insert()
        self.all = table.select()

    def get(self, tx: Tx, key: str) -> T | None:
        row = tx.db.execute(self._select_one, {"wanted": key}).mappings().first()
        return None if row is None else self._shape(**row)

    def one(self, tx: Tx, key: str) -> T:
        """The record that another one refers to."""
        return self._shape(**tx.db.execute(self._select_one, {"wanted": key}).mappings().one())

    def find(
        self,
        tx: Tx,
        *where: Condition,
        by: tuple[ColumnElement[Any], ...] = (),
        limit: int | None = None,
    ) -> list[T]:
        if tx.db.dialect.name != "sqlite":  # which breaks ties by age unasked
            by = (*map(self._none_lowest, by), literal_column("rowid"))
        query = self.all.where(*where).order_by(*by).limit(limit)
        return [self._shape(**row) for row in tx.db.execute(query).mappings()]

    def first(self, tx: Tx, *where: Condition, by: tuple[ColumnElement[Any], ...] = ()) -> T | None:
        return next(iter(self.find(tx, *where, by=by, limit=1)), None)

    def first_of(self, tx: Tx, query: Select[Any], **values: object) -> T | None:
        """For a frequent query, built once from `all`: building costs more than running.

        Its order must leave no ties.
        """
        row = tx.db.execute(query, values).mappings().first()
        return None if row is None else self._shape(**row)

    def count(self, tx: Tx, *where: Condition) -> int:
        return tx.db.scalar(select(func.count()).select_from(self._table).where(*where)) or 0

    def save(self, tx: Tx, record: T) -> T:
        values = vars(record)
        if not tx.db.execute(self._update_one, values | {"wanted": values["id"]}).rowcount:
            self.add(tx, record)
        return record

    def add(self, tx: Tx, record: T) -> None:
        tx.db.execute(self._insert, vars(record))

    def amend(self, tx: Tx, key: str, /, **values: object) -> None:
        tx.db.execute(self._update_one, values | {"wanted": key})

    def change(self, tx: Tx, *where: Condition, **values: object) -> int:
        return tx.db.execute(self._table.update().where(*where).values(values)).rowcount

    def delete(self, tx: Tx, *where: Condition) -> int:
        return tx.db.execute(self._table.delete().where(*where)).rowcount

    def keyed(self, prefix: str) -> Condition:
        """Keys that start so. As a range, since LIKE would read the whole table."""
        return self.c.id.between(prefix, prefix + chr(sys.maxunicode))

    def next_position(self, tx: Tx) -> int:
        """For tables that keep their order in a `position` column."""
        return int(tx.db.scalar(self._last_position) or 0) + 1

    @cached_property
    def _last_position(self) -> Select[Any]:
        return select(func.max(self.c.position))

    def _none_lowest(self, term: ColumnElement[Any]) -> ColumnElement[Any]:
        """As in SQLite. Saying so for every column would keep PostgreSQL from using its indexes."""
        column = term.element if isinstance(term, UnaryExpression) else term
        if getattr(column, "name", None) not in self._optional:
            return term
        descending = isinstance(term, UnaryExpression) and term.modifier is desc_op
        return term.nulls_last() if descending else term.nulls_first()
