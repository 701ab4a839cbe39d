"""Says how long an answer may be served, and so when a change is sure to hold.

A lease is an absolute deadline, fixed just before the store is read. Every cache inherits it, so layers never add up.
"""

from typing import NamedTuple

from hopline.clock import MINUTE, SECOND
from hopline.edge import MAX_CACHE_SECONDS
from hopline.model.link import Link
from hopline.storage.store import Key

LONGEST = MAX_CACHE_SECONDS * SECOND
SHORT = 5 * SECOND
"""The lease of a miss, of a refusal, and of a link in its first minute, when mistakes are usually corrected."""
WRITE_ALLOWANCE = SECOND
"""Until a write commits, readers still lease the old answer."""
TRANSIT = SECOND
"""The edge counts `s-maxage` from when the answer reaches it."""


class Lease(NamedTuple):
    """What the store held under one key, and until when that may be served."""

    link: Link | None
    read_at: int
    deadline: int
    points_to: Key | None = None
    """The key of a link, where the store held a pointer. The link has a lease of its own."""


def deadline(link: Link | None, read_at: int) -> int:
    """Return until when a link, or the absence of one, may be served."""
    if link is None:
        return read_at + SHORT
    state = link.state(read_at)
    length = link.cache_seconds * SECOND
    if state != "active" or read_at < link.created_at + MINUTE:
        length = min(length, SHORT)
    ends = read_at + length
    if state == "scheduled" and link.starts_at is not None:
        return min(ends, link.starts_at)
    if state == "active" and link.expires_at is not None:
        return min(ends, link.expires_at)
    return ends


def effective_at(old: Link | None, now: int) -> int:
    """Return when the last lease on the old answer ends, for a write that starts now. A free name has no `old`."""
    if old is None:
        return now + SHORT + WRITE_ALLOWANCE + TRANSIT
    if old.cache_seconds == 0:
        return max(now, old.effective_at)
    ends = now + old.cache_seconds * SECOND + WRITE_ALLOWANCE + TRANSIT
    return max(ends, old.effective_at)
