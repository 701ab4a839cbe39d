"""What each of a link's fields means to the rest of the service. Code that needs a list of fields derives it here."""

from collections.abc import Callable
from dataclasses import MISSING, field, fields
from enum import Flag, auto
from typing import Any


class Trait(Flag):
    NONE = 0
    """It is stored and shown, and has no other effect."""
    SHAPES_ANSWER = auto()
    """It affects what a visitor gets, or for how long that is cached. A change invalidates the caches."""
    MUST_MATCH_FOR_REUSE = auto()
    """`reuse` returns an existing link only if this is equal."""
    DEPENDS_ON_REQUEST = auto()
    """While it is set, visitors may get different answers, so the edge caches none."""
    SLOW_TO_ANSWER = auto()
    """While it is set, an answer needs a write or the user agent libraries, and leaves the server's event loop."""
    HOLDS_ADDRESSES = auto()
    """It is an address, or a list of entries with a `destination`. Each is checked, screened and searched."""
    DROPPED_FROM_TOMBSTONE = auto()
    """A tombstone has it at its default."""
    FREE_TEXT = auto()
    """It is a caller's text, or a list of texts, and counts toward the link's size in a cache. Erasure drops it."""
    BOOKKEEPING = auto()
    """The service keeps it for itself, or every change alters it, so the history leaves it out."""


def stored(traits: Trait, default: Any = MISSING, *, factory: Callable[[], Any] | None = None) -> Any:
    """Declare a field of a link. Its default is part of the stored format."""
    if factory:
        return field(default_factory=factory, metadata={Trait: traits})
    return field(default=default, metadata={Trait: traits})


def fields_with(model: Any, trait: Trait) -> tuple[str, ...]:
    """Return the names of a model's fields that have a trait. A field that declares no traits is an error."""
    for each in fields(model):
        if Trait not in each.metadata:
            raise TypeError(f"{model.__name__}.{each.name} must be declared with `stored`, which names its traits")
    return tuple(each.name for each in fields(model) if trait in each.metadata[Trait])
