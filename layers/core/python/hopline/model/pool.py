"""Names that are ready for a generated link. The pool only suggests: the link's conditional write decides."""

import random
import secrets
from collections.abc import Callable, Collection, Iterator, Sequence

from hopline.clock import SECOND, is_within
from hopline.errors import Unavailable
from hopline.model import layout, names
from hopline.storage.schema import COUNTERS
from hopline.storage.store import Delete, Item, Key, Put, Store, walk

IDLE = 10 * SECOND
"""How long a pool that had nothing to give, or failed, is left alone."""

_PARTITION = "pool"
_SPARE = 20
_MAX_DRAWS = 1500  # with one slot of 64, that many all miss once in 18 billion times


def fresh_name(generate: Callable[[], str], slots: Collection[int], domain: str = "") -> str | None:
    """Draw a random name of one of these slots. Return None where the generator gives none."""
    for _ in range(_MAX_DRAWS):
        name = generate()
        if layout.slot(layout.name_key(name, domain)) in slots and not names.fault(name):
            return name
    return None


def entry(name: str, former_owner: str | None = None, domain: str = "") -> Put:
    """Return the write that adds a name. Its key is random: in the names' own order, the next could be guessed."""
    key = Key(_PARTITION, secrets.token_hex(8))
    return Put(COUNTERS, key.item(name=name, former_owner=former_owner, domain=domain or None))


def removal(item: Item) -> Delete:
    return Delete(COUNTERS, Key.of(item))


def size(store: Store, most: int) -> int:
    """Count the pool's names, up to `most`."""
    return len(store.query(COUNTERS, _PARTITION, limit=most))


def freed(store: Store) -> Iterator[Item]:
    """Yield the entries whose names were once a link's."""
    return (item for item in walk(store, COUNTERS, _PARTITION, page=1000) if "former_owner" in item)


class Pool:
    """Draws from the pool, and remembers when it was empty."""

    def __init__(self) -> None:
        self._idle_since = -IDLE

    def draw(
        self, store: Store, wanted: Sequence[tuple[str, str]], now: int, *, reuse_names: bool
    ) -> list[Item | None]:
        """Return an entry for each owner and domain, or None where the pool has none for it."""
        entries = []
        if wanted and not is_within(now, self._idle_since, IDLE):
            entries = self._read(store, len(wanted) + _SPARE, now)
        if not reuse_names:
            entries = [item for item in entries if "former_owner" not in item]
        random.shuffle(entries)
        return [_take(entries, owner, domain) for owner, domain in wanted]

    def _read(self, store: Store, limit: int, now: int) -> list[Item]:
        """Read entries from a random place, so that concurrent requests seldom meet."""
        start = secrets.token_hex(8) + "~"
        try:
            entries = store.query(COUNTERS, _PARTITION, low=start, limit=limit)
            if len(entries) < limit:
                entries += store.query(COUNTERS, _PARTITION, high=start, limit=limit - len(entries))
        except Unavailable:
            entries = []
        if not entries:
            self._idle_since = now
        return entries


def _take(entries: list[Item], owner: str, domain: str) -> Item | None:
    """Remove and return an entry of this domain, but never a name that was this owner's before."""
    for place, item in enumerate(entries):
        if item.get("former_owner") != owner and item.get("domain", "") == domain:
            return entries.pop(place)
    return None
