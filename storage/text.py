"""Makes any text storable, so that no message can fail for what it holds."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Engine, event


def encodable(text: str) -> str:
    """Half of a surrogate pair, which JSON can carry and UTF-8 cannot, becomes a question mark."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def escaped(text: str) -> str:
    """PostgreSQL's text cannot hold NUL. This way of writing it keeps order and prefixes."""
    return encodable(text).replace("\x01", "\x011").replace("\x00", "\x010")


def unescaped(text: str) -> str:
    return text.replace("\x010", "\x00").replace("\x011", "\x01")


def mend_parameters(engine: Engine, mend: Callable[[str], str]) -> None:
    def mended(value: Any) -> Any:
        if isinstance(value, str):
            return mend(value)
        if isinstance(value, tuple | list):
            return type(value)(map(mended, value))
        if isinstance(value, dict):
            return {name: mended(each) for name, each in value.items()}
        return value

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def before(
        _db: object, _cursor: object, statement: str, parameters: object, *_: object
    ) -> tuple[str, object]:
        return statement, mended(parameters)
