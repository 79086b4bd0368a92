"""Finds what a package's modules declare, so that a feature adds a module and edits no list."""

import importlib
import pkgutil
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

from gateway import commands
from gateway.calls import OnEvent
from host_agent import api
from host_agent.api.invokes import Order

T = TypeVar("T")


def declared(kind: type[T]) -> list[T]:
    return [each for each in _members(commands) if isinstance(each, kind)]


@cache
def orders() -> dict[str, type[Order[Any]]]:
    classes = (each for each in _members(api) if isinstance(each, type) and issubclass(each, Order))
    return {each.name: each for each in classes if hasattr(each, "name")}


@cache
def subscribers() -> dict[str, OnEvent]:
    return {each.event.model_fields["kind"].default: each for each in declared(OnEvent)}


def _members(package: ModuleType) -> Iterator[object]:
    for module in pkgutil.iter_modules(package.__path__):
        yield from vars(importlib.import_module(f"{package.__name__}.{module.name}")).values()
