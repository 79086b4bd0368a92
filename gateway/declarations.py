"""Finds what the modules of `commands/` declare."""

import importlib
import pkgutil
from typing import TypeVar

from gateway import commands

T = TypeVar("T")


def declared(kind: type[T]) -> list[T]:
    names = (module.name for module in pkgutil.iter_modules(commands.__path__))
    modules = (importlib.import_module(f"{commands.__name__}.{name}") for name in names)
    return [each for module in modules for each in vars(module).values() if isinstance(each, kind)]
