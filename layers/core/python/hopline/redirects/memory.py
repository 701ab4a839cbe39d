"""Caches leases in the memory of one process."""

import threading
from typing import NamedTuple

from cachetools import LRUCache

from hopline.clock import SECOND
from hopline.model import layout
from hopline.model.leases import Lease
from hopline.storage.store import Key

LINK_BYTES = 64 * 2**20
MISSES = 10_000
_ENTRY_BYTES = 1200
_RULE_BYTES = 2000
_RACE = SECOND
"""Another thread may store an entry after this one has read the clock."""


class _Entry(NamedTuple):
    lease: Lease
    fetched_at: int


def _weight(entry: _Entry) -> int:
    """Estimate how many bytes the entry takes."""
    link = entry.lease.link
    if link is None:
        return _ENTRY_BYTES
    text_bytes = sum(map(len, link.addresses)) + sum(map(len, link.texts))
    return _ENTRY_BYTES + text_bytes + _RULE_BYTES * len(link.rules)


class MemoryCache:
    """Holds the leases that were used most recently.

    Misses are kept apart, so that a flood of unknown names pushes no link out.
    """

    def __init__(self, link_bytes: int = LINK_BYTES, misses: int = MISSES) -> None:
        self._links: LRUCache[Key, _Entry] = LRUCache(link_bytes, _weight)
        self._misses: LRUCache[Key, _Entry] = LRUCache(misses)
        self._lock = threading.Lock()
        self.generation = 0
        """Counts drops. A reader notes it first, so that `put` can refuse a dropped answer."""

    def __len__(self) -> int:
        return len(self._links) + len(self._misses)

    def get(self, key: Key, now: int) -> tuple[Lease, int] | None:
        """Return the key's lease and when this process fetched it, if the lease is still valid."""
        with self._lock:
            entry = self._links.get(key) or self._misses.get(key)
        if entry is None or now >= entry.lease.deadline:
            return None
        if now < entry.fetched_at - _RACE:
            # The clock has stepped back, which would lengthen every lease.
            self.clear()
            return None
        return entry

    def put(self, key: Key, lease: Lease, fetched_at: int, generation: int) -> None:
        """Keep the lease, unless a drop or a later fetch has overtaken it."""
        with self._lock:
            if generation != self.generation:
                return
            held = self._links.get(key) or self._misses.get(key)
            if held and held.fetched_at > fetched_at:
                return
            self._remove(key)
            entries = self._links if lease.link else self._misses
            entries[key] = _Entry(lease, fetched_at)

    def drop(self, key: Key) -> None:
        """Forget a link, and any miss in the place of its pointer."""
        with self._lock:
            self.generation += 1
            self._remove(key)
            self._misses.pop(layout.common(key), None)

    def clear(self) -> None:
        with self._lock:
            self.generation += 1
            self._links.clear()
            self._misses.clear()

    def _remove(self, key: Key) -> None:
        self._links.pop(key, None)
        self._misses.pop(key, None)
