"""The kinds of value and of table that the host's settings are made of."""

import re
import unicodedata
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

_FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ＿．－]")


def _narrowed(text: str) -> str:
    """Not all that NFKC does: a Chinese name's full-width brackets are meant."""
    return _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)


def _folded(value: object) -> object:
    return _narrowed(value).strip().lower() if isinstance(value, str) else value


Folded = BeforeValidator(_folded)
Name = Annotated[str, Folded, Field(min_length=1)]
ShownName = Annotated[str, AfterValidator(_narrowed)]  # keeps its letter case
Duration = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def of(cls, table: "Table") -> Self:
        """How a feature reads its own keys, which `host_agent/settings.py` adds to the core's."""
        assert isinstance(table, cls), f"{cls.__name__} is not listed in host_agent/settings.py"
        return table

    @property
    def secrets(self) -> set[str]:
        """Those that only the host may use."""
        return set()


def _one_as_a_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _is_a_list(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('write a list with one item for each argument, such as ["-x", "1"]')
    return value


Arguments = Annotated[tuple[str, ...], BeforeValidator(_is_a_list)]
Listed = BeforeValidator(_one_as_a_list)
