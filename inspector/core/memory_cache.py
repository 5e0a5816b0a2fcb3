"""Caches that are bounded in bytes, for threads and for results that are keyed by text."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_ENTRY_BYTES = 200


class ByteCache(Generic[K, V]):
    """Drops the least recently used values when it is over its limit. The newest stays, however large it is."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: K) -> V | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: K, value: V, size: int) -> None:
        with self._lock:
            self.discard(key)
            self._entries[key] = (value, size + _ENTRY_BYTES)
            self.size += size + _ENTRY_BYTES
            while self.size > self.limit and len(self._entries) > 1:
                self.discard(next(iter(self._entries)))

    def discard(self, key: K) -> None:
        with self._lock:
            if key in self._entries:
                self.size -= self._entries.pop(key)[1]


def memoize(megabytes: int, size_of: Callable[[Any], int]) -> Callable[[Callable[[K], V]], Callable[[K], V]]:
    """For a quick function of one argument. It starts again when it is full, which keeps a hit as cheap as a dict."""

    def decorate(function: Callable[[K], V]) -> Callable[[K], V]:
        results: dict[K, V] = {}
        size = 0

        @wraps(function)
        def memoized(key: K) -> V:
            nonlocal size
            try:
                return results[key]
            except KeyError:
                size += size_of(key) + _ENTRY_BYTES
                if size > megabytes << 20:
                    results.clear()
                    size = size_of(key)
                result = results[key] = function(key)
                return result

        return memoized

    return decorate
