"""Says whether a restore has begun and not ended. Until it ends, a name that seems free may be a printed one.

A restore sets a mark before it reads its backup, and removes it with its last write. The mark is in the links table,
which every region has and a redirect may read. A checkpoint for each backup says how many stages are done.
"""

from hopline.clock import SECOND, Clock, is_within
from hopline.errors import Unavailable
from hopline.storage.schema import COUNTERS, LINKS
from hopline.storage.store import Item, Key, Store, walk

MARK = Key("restore", "under-way")
"""A name's `pk` has a slash, so this is none."""
CHECKPOINTS = "restore"
LEASE = 5 * SECOND

_STAGES_BY_FORMAT = {1: 5, 2: 7}
"""The checkpoints of these formats do not say that they are finished, but by this number."""
STAGES_BEFORE_LINKS = 3


class Restoring(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "A backup is being restored, and the service waits for that to end."
            " If the restore was interrupted, the operator must run it again."
        )


def is_under_way(store: Store) -> bool:
    return store.get(LINKS, MARK) is not None


def refuse_if_under_way(store: Store) -> None:
    if is_under_way(store):
        raise Restoring


class Watch:
    """Looks for the mark at most once in a lease, for those who only read."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._absent_at = 0

    def refuse_if_under_way(self) -> None:
        now = self._clock()
        if not is_within(now, self._absent_at, LEASE):
            refuse_if_under_way(self._store)
            self._absent_at = now


def is_finished(checkpoint: Item) -> bool:
    if "finished" in checkpoint:
        return bool(checkpoint["finished"])
    return bool(checkpoint["stages"] >= _STAGES_BY_FORMAT[checkpoint["format"]])


def open_checkpoints(store: Store) -> list[Item]:
    """Return the checkpoints of the backups that are restored in part."""
    checkpoints = list(walk(store, COUNTERS, CHECKPOINTS, page=100))
    unfinished = [checkpoint for checkpoint in checkpoints if not is_finished(checkpoint)]
    if len(unfinished) == len(checkpoints):
        return unfinished
    # Formats 1 and 2 let another backup take the place of one that had written no link yet.
    return [each for each in unfinished if "finished" in each or each["stages"] > STAGES_BEFORE_LINKS]


def awaited_backup(store: Store) -> str | None:
    """Return words for the backup that an unfinished restore needs, or None if no restore is unfinished."""
    checkpoints = open_checkpoints(store)
    if checkpoints:
        return backup_of(checkpoints[0])
    return "the backup" if is_under_way(store) else None


def backup_of(checkpoint: Item) -> str:
    """Return words by which an operator can find a checkpoint's backup."""
    if "made_at" in checkpoint:
        return f"the backup of {checkpoint['made_at']}"
    return f"the backup whose last line holds {checkpoint['sk'][:12]}"
