"""Defines the one small protocol that every use case is written over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from hopline.errors import Unavailable
from hopline.storage.schema import FORMAT, Index, Table

Item = dict[str, Any]
"""Values are None, booleans, integers, text, and lists and mappings of those."""

Expect = Mapping[str, Any]
"""Attributes that the stored item must have. None stands for a missing attribute or item."""

ABSENT: Expect = {"pk": None}


class Key(NamedTuple):
    pk: str
    sk: str

    @classmethod
    def of(cls, item: Item) -> "Key":
        return cls(item["pk"], item["sk"])

    def item(self, **attributes: Any) -> Item:
        """Return a new item under this key. Attributes that are None are left out."""
        present = {name: value for name, value in attributes.items() if value is not None}
        return {"pk": self.pk, "sk": self.sk, "format": FORMAT, **present}


@dataclass(frozen=True, slots=True)
class Put:
    table: Table
    item: Item
    expect: Expect | None = None
    can_wait: bool = False
    """Whether its group is refused on a disk that is nearly full, whose last room is kept for takedowns."""

    @property
    def key(self) -> Key:
        return Key.of(self.item)


@dataclass(frozen=True, slots=True)
class Delete:
    table: Table
    key: Key
    expect: Expect | None = None


@dataclass(frozen=True, slots=True)
class Check:
    table: Table
    key: Key
    expect: Expect


Write = Put | Delete | Check


class Conflict(Exception):
    """An expectation did not hold, and nothing of its group was written."""


Outcome = Conflict | Unavailable | None


class Store(Protocol):
    """Reads and writes items. Any call may raise `Unavailable`.

    Reads see every acknowledged write, except through an index.
    A damaged item is named in the log. `get` raises `Damaged` for it, while `get_many` and `query`
    leave it out, so that other items are still served. In a write, a damaged item never passes for `ABSENT`.
    """

    def get(self, table: Table, key: Key) -> Item | None: ...

    def get_many(self, table: Table, keys: Sequence[Key], damaged: set[Key] | None = None) -> dict[Key, Item]:
        """Return the sound items that exist. The keys of the damaged ones are added to `damaged`."""

    def query(
        self,
        table: Table,
        partition: str,
        *,
        limit: int,
        index: Index | None = None,
        low: str | None = None,
        high: str | None = None,
        descending: bool = False,
    ) -> list[Item]:
        """Return a partition's items in the order of their sort key, both bounds included.

        Fewer than `limit` items means that none are left.
        """

    def scan(self, table: Table, after: Key | None = None) -> Iterator[Item]:
        """Yield every item, of any shape, in an order of the store's own. `after` goes on from an item that it gave.

        This is for tools and upgrades: no request scans.
        """

    def write(self, *group: Write) -> None:
        """Apply all the writes or none, or raise `Conflict`. At most 100, and no item twice."""

    def write_each(self, groups: Sequence[Sequence[Write]]) -> list[Outcome]:
        """Apply each group by itself, in no promised order. An outcome of None means written."""

    def add(self, table: Table, key: Key, amount: int, *, ttl: int | None = None, below: int | None = None) -> int:
        """Add to the item's `count` atomically, and return the sum.

        With `below`, raise `Conflict` unless the count was less than that.
        """


def holds(expect: Expect | None, item: Item | None) -> bool:
    """Say whether the item, which may be missing, meets the expectation."""
    if not expect:
        return True
    attributes = item or {}
    return all(attributes.get(name) == value for name, value in expect.items())


def dry_run_each(store: Store, groups: Sequence[Sequence[Write]]) -> list[Outcome]:
    """Return what `write_each` would for groups of puts and checks, without writing anything."""
    keys_by_table: dict[Table, list[Key]] = {}
    for group in groups:
        for write in group:
            if write.expect:
                keys_by_table.setdefault(write.table, []).append(write.key)
    items = {table: store.get_many(table, keys) for table, keys in keys_by_table.items()}

    outcomes: list[Outcome] = []
    for group in groups:
        conditional = [write for write in group if write.expect]
        if not all(holds(write.expect, items[write.table].get(write.key)) for write in conditional):
            outcomes.append(Conflict())
            continue
        for write in conditional:
            if isinstance(write, Put):  # later groups must see it
                items[write.table][write.key] = write.item
        outcomes.append(None)
    return outcomes


def walk(
    store: Store,
    table: Table,
    partition: str,
    *,
    page: int,
    index: Index | None = None,
    after: str | None = None,
    descending: bool = False,
) -> Iterator[Item]:
    """Yield a partition's items beyond `after`, a page at a time. Their sort keys must differ."""
    sort = index.sort if index else "sk"
    while True:
        low, high = (None, after) if descending else (after, None)
        items = store.query(table, partition, limit=page + 1, index=index, low=low, high=high, descending=descending)
        yield from (item for item in items if item[sort] != after)
        if len(items) <= page:
            return
        after = items[-1][sort]


def walk_due(
    store: Store, table: Table, index: Index, partitions: Sequence[str], low: str, high: str, page: int
) -> Iterator[list[Item]]:
    """Yield pages of a work queue, from each partition in turn.

    Doing the work takes an entry out of the range. A page that comes back unchanged means index lag
    or work that fails, so its partition is left to the next run.
    """
    last: dict[str, list[Item]] = {partition: [] for partition in partitions}
    while last:
        for partition, before in list(last.items()):
            entries = store.query(table, partition, index=index, low=low, high=high, limit=page)
            if entries and entries != before:
                last[partition] = entries
                yield entries
            else:
                del last[partition]
