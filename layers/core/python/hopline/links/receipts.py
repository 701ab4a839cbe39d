"""The record of a request with an `Idempotency-Key`. It is written in the same transaction as its link."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from hopline.clock import DAY, SECOND
from hopline.errors import Damaged, Invalid, Problem
from hopline.links import passwords
from hopline.model.layout import digest
from hopline.model.link import Link
from hopline.storage.schema import RECEIPTS, TTL
from hopline.storage.store import ABSENT, Item, Key, Put

LIFETIME = DAY


@dataclass(frozen=True)
class Idempotency:
    """Reads and writes the receipts of one owner's request."""

    owner: str
    key: str
    fingerprint: str

    def key_for(self, position: int) -> Key:
        """Return a receipt's key. Each link of a batch has its own, so a retry makes only the missing ones."""
        return Key(digest(self.owner, self.key, str(position)), "receipt")

    def replay(self, stored: Item | None, now: int) -> Link | None:
        """Return the link in a receipt that still holds. TTL removal may be days late, so its age is checked."""
        if stored is None or stored[TTL] * SECOND <= now:
            return None
        if stored["fingerprint"] != self.fingerprint:
            detail = "This Idempotency-Key was used in the last 24 hours with another body."
            raise Problem("idempotency_key_reused", detail, field="Idempotency-Key")
        return Link.from_item(stored["link"])

    def record(self, position: int, link: Link, stale: Item | None, now: int) -> Put:
        """Return the write of a receipt. It conflicts unless it finds the stale one, or none."""
        expires = (now + LIFETIME) // SECOND + 1
        item = self.key_for(position).item(fingerprint=self.fingerprint, link=link.to_item(), ttl=expires)
        return Put(RECEIPTS, item, {TTL: stale[TTL]} if stale else ABSENT, can_wait=True)


def link_id_in(item: Item) -> str | None:
    """Return the id of a stored receipt's link, or None if the item has another shape."""
    link = item.get("link")
    return link.get("id") if isinstance(link, dict) else None


def erased(item: Item, now: int) -> Item:
    """Return a stored receipt with a tombstone in place of its link."""
    try:
        link = Link.from_item(item["link"])
    except Damaged:  # it can answer no retry, and may still hold values
        return item | {"link": {"id": link_id_in(item)}}
    return item | {"link": link.as_erased(link.erased_at or now).to_item()}


@dataclass(frozen=True)
class KeyedRequest:
    """An idempotency key, and the JSON document that it was sent with."""

    key: str
    document: object

    def check(self) -> None:
        if not re.fullmatch(r"[ -~]{1,255}", self.key):
            raise Invalid("Idempotency-Key", "must be 1 to 255 printable ASCII characters")

    @property
    def holds_password(self) -> bool:
        """Say whether a password is anywhere in the document, even in a link that was refused."""
        return '"password": "' in self._text

    def idempotency(self, owner: str, *, dry_run: bool) -> Idempotency:
        """Fingerprint the document.

        A stored quick hash of a document with a password would undo the slow hash of the password.
        So such a document gets a slow hash too, except in a dry run, which stores nothing.
        """
        if self.holds_password and not dry_run:
            fingerprint = passwords.slow_hash(self._text, digest(owner, self.key))
        else:
            fingerprint = digest(self._text)
        return Idempotency(owner, self.key, fingerprint)

    @cached_property
    def _text(self) -> str:
        return json.dumps(self.document, sort_keys=True)
