"""Caches that are bounded in bytes, for threads and for results that are keyed by text."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_ENTRY_BYTES = 200


class ByteCache(Generic[K, V]):
    """Drops the least recently used values when it is over its limit. The newest stays, however large it is."""

    def __init__(self, limit: int) -> None:
        self._entries: LRUCache[K, tuple[V, int]] = LRUCache(limit, getsizeof=lambda entry: min(entry[1], limit))
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            return self._entries[key][0] if key in self._entries else None

    def put(self, key: K, value: V, size: int) -> None:
        with self._lock:
            self._entries[key] = (value, size + _ENTRY_BYTES)

    def discard(self, key: K) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def discard_if(self, is_unwanted: Callable[[K], bool]) -> None:
        with self._lock:
            for key in list(filter(is_unwanted, self._entries)):
                del self._entries[key]


def memoize(megabytes: int, size_of: Callable[[Any], int]) -> Callable[[Callable[[K], V]], Callable[[K], V]]:
    """For a quick function of one argument. It starts again when it is full, so a hit costs far less than in an LRU."""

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
