"""Recognises the expiry that formats 1 and 2 gave a link by default, which is now read as idle days.

A redirect reads links, so this imports next to nothing.
"""

from hopline.clock import to_datetime, to_moment
from hopline.storage.schema import FORMAT
from hopline.storage.store import Item


def has_former_default(item: Item) -> bool:
    """Say whether a stored link got its expiry by default, five years after the request that left it out.

    For a link that came with a `created_at`, or was revived, only `updated_at` tells when that was.
    """
    expires_at = item.get("expires_at")
    if expires_at is None or item.get("format", FORMAT) > 2:
        return False
    if expires_at == former_default_expiry(item["created_at"]):
        return True
    is_unchanged = item.get("version", 1) == (1 if item.get("expired_at") is None else 2)
    was_revived = item.get("retired_at") is not None
    return (is_unchanged or was_revived) and expires_at == former_default_expiry(item["updated_at"])


def former_default_expiry(moment: int) -> int:
    """Return the same date five years on."""
    start = to_datetime(moment)
    day = 28 if (start.month, start.day) == (2, 29) else start.day
    return to_moment(start.replace(year=start.year + 5, day=day, microsecond=0))
