"""The two small parts of lark-oapi that the channel uses, without the rest of it."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType

# Running these loads 11,000 modules, which takes 4 s and 120 MB, and adopts the event loop.
HEAVY_PACKAGES = ("lark_oapi", "lark_oapi.ws")


def import_part(name: str) -> ModuleType:
    """The heavy packages stand empty meanwhile. Whoever imports them later gets them whole."""
    absent = [package for package in HEAVY_PACKAGES if package not in sys.modules]
    try:
        for package in absent:
            if spec := find_spec(package):
                sys.modules[package] = module_from_spec(spec)
        return import_module(f"lark_oapi.{name}")
    finally:
        for package in absent:
            sys.modules.pop(package, None)
