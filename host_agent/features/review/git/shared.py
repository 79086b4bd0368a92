"""Lets sessions that start together share each look at a checkout."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from host_agent.features.review.git import Checkout

T = TypeVar("T")


@dataclass
class _Look:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    began: int = -1
    found: Any = None


class SharedLooks:
    """A caller only gets what was read after it asked, so nothing is ever out of date."""

    def __init__(self) -> None:
        self._clock = count()
        self._looks: WeakValueDictionary[Hashable, _Look] = WeakValueDictionary()

    async def at(self, checkout: Checkout, read: Callable[..., Awaitable[T]], *more: Hashable) -> T:
        """`read(checkout, *more)`. Others may have the same result, so it must not be changed."""
        key = read, checkout.folder, checkout.index, more
        look, asked = self._looks.setdefault(key, _Look()), next(self._clock)
        async with look.lock:
            if look.began < asked:
                began = next(self._clock)
                look.found = await read(checkout, *more)
                look.began = began
            return cast(T, look.found)
