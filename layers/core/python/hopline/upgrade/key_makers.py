"""Finds in the audit log who made a key of format 2, which kept no record of makers.

It is asked when the makers are first needed and not by a step, so that a removal right after an upgrade ends the keys.
"""

from collections.abc import Mapping

from hopline.access import workspaces
from hopline.access.caller import ADMIN
from hopline.access.key_records import ApiKey
from hopline.context import Context
from hopline.events.records import Event
from hopline.storage.schema import EVENTS
from hopline.storage.store import Item, walk


def from_audit_log(context: Context, key: ApiKey, keys: Mapping[str, ApiKey]) -> Item | None:
    """Return the fields of the key's maker, if the log still has its making."""
    events = map(Event.from_item, walk(context.store, EVENTS, key.id, page=10))
    made = next((event for event in events if event.type == "key.created"), None)
    if made is None:
        return None
    if made.key_id:
        by_member = made.key_id in keys and keys[made.key_id].role == "member"
        basis = "membership" if by_member else "admin_key"
    elif made.actor == ADMIN.owner:
        basis = "first_admin_key"
    else:
        basis = "membership" if workspaces.stored_access(context, key.owner, made.actor) == "manager" else "token"
    return {
        "name": made.actor,
        "basis": basis,
        "key_id": made.key_id,
        "token_issued_at": made.at,
        "from_audit_log": True,
    }
