"""Finds what a package's modules declare, so that a feature adds a module and edits no list."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

from cards.wording import catalogue
from gateway import commands
from gateway.calls import Command, OnEvent
from host_agent import api
from host_agent.api.invokes import Order

T = TypeVar("T")


def declared(kind: type[T]) -> list[T]:
    return [each for each in _members(commands) if isinstance(each, kind)]


def listed(commands: Mapping[str, Command]) -> list[Command]:
    """Those that can be typed, in the order of their summaries in the wording."""
    names = (key.removeprefix("help.") for key in catalogue() if key.startswith("help."))
    return [commands[name] for name in names if name in commands and commands[name].area]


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
