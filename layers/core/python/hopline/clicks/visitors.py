"""Tells one day's visitors apart, without keeping who they were.

A visitor is a hash of an address and a user agent, under a random key for each UTC day. Once the key is destroyed, a
hash cannot be checked against any address. The keys are in no table and no backup.
"""

import hashlib
import secrets
from contextlib import suppress
from urllib.parse import unquote

from hopline.archive import files
from hopline.clicks.records import Visit
from hopline.clock import DAY
from hopline.context import Context
from hopline.edge.gateway import canonical_address
from hopline.errors import Unavailable
from hopline.storage.objects import MISSING
from hopline.storage.store import Conflict

KEYS = "visitor-keys/"
KEPT_DAYS = 7
"""A day's key is destroyed this long after the day began."""


class Visitors:
    """Hashes the visitors of one batch."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._secrets: dict[int, bytes | None] = {}

    def of(self, visit: Visit) -> int | None:
        """Return None for a record with no address, or one that comes after its day's key was destroyed."""
        if not visit.address:
            return None
        day = visit.at // DAY
        if day not in self._secrets:
            self._secrets[day] = _secret(self._context, day)
        secret = self._secrets[day]
        if secret is None:
            return None
        address = canonical_address(unquote(visit.address))
        hashed = hashlib.blake2b(f"{address} {visit.agent}".encode(), key=secret, digest_size=8)
        return int.from_bytes(hashed.digest(), signed=True)


def destroy_old_keys(context: Context, until: int) -> None:
    old = [key for key in context.objects.keys(KEYS) if not _is_kept(context, files.day_of(key))]
    context.objects.delete(old)


def _is_kept(context: Context, day: int) -> bool:
    return abs(context.clock() // DAY - day) < KEPT_DAYS


def _secret(context: Context, day: int) -> bytes | None:
    if not _is_kept(context, day):
        return None
    key = f"{KEYS}day={files.day_text(day)}"
    stored = context.objects.get(key)
    if stored is None:
        with suppress(Conflict):  # another shard made it first
            context.objects.put(key, secrets.token_bytes(32), if_version=MISSING)
        stored = context.objects.get(key)
    if stored is None:
        raise Unavailable("The day's visitor key could not be made.")
    return stored.data
