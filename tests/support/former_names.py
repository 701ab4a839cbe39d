"""Custom names as formats 1 and 2 stored them."""

from hopline.model import layout
from hopline.model.link import Link
from hopline.storage.schema import LINKS
from hopline.storage.store import Put
from tests.support.service import DESTINATION


def store_without_pointer(store, alias, path, *, any_case=True):
    times = dict.fromkeys(("created_at", "updated_at", "effective_at"), 1)
    link = Link(id="", alias=alias, owner="admin", any_case=any_case, destination=DESTINATION + path, **times)
    link.id = layout.new_id(link.key)
    store.write(Put(LINKS, link.to_item()))
    if link.typed_key != link.key:
        store.write(Put(LINKS, link.typed_key.item(claimed_by=link.id)))
    return {"id": link.id}
