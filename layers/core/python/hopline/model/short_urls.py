"""Finds the key behind a short URL or a bare name, as a person gives it."""

from collections.abc import Callable, Container
from urllib.parse import unquote

from ada_url import URL

from hopline.errors import Invalid
from hopline.model import layout, names
from hopline.storage.store import Key


def key_of(text: str, own_hosts: Container[str], domain_of: Callable[[str], str]) -> Key | None:
    """Return the key that the text stands for, or None if it can be no link here.

    Text without a scheme is a short URL if it starts with one of the service's hosts, and otherwise a name.
    `domain_of` gives a host's domain as it is stored, and for no host the default one.
    """
    text = text.strip()
    as_name = _key_of_path("/" + text.removeprefix("/"), domain_of(""))
    if "/" not in text.strip("/"):
        return as_name
    try:
        url = URL(text if "://" in text else f"https://{text}")
    except ValueError:
        if as_name:
            return as_name
        raise Invalid("short_url", "is neither a URL nor a name") from None
    if url.host not in own_hosts:
        return as_name
    if as_name and "@" in text.lstrip("/").partition("/")[0]:  # what stands before the host is part of a name
        return as_name
    return _key_of_path(url.pathname, domain_of(url.host))


def _key_of_path(path: str, domain: str) -> Key | None:
    name = names.from_path(unquote(path))
    return layout.name_key(name, domain) if name else None
