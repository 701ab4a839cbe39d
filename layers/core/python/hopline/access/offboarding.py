"""Ends and restores an owner's access."""

from collections.abc import Sequence
from dataclasses import replace

from hopline.access import credentials, members, revocation, rights, tokens, workspaces
from hopline.access.caller import ADMIN, Caller
from hopline.access.revocation import Loss
from hopline.context import Context
from hopline.errors import Invalid
from hopline.events.records import record


def offboard(
    context: Context, caller: Caller, owner: str, keep: Sequence[str] = (), *, dry_run: bool = False
) -> list[str]:
    """Refuse the owner from now on, end its memberships, revoke the keys that it has or made, and return their ids."""
    _require_present_admin(context, caller, "offboard an owner")
    if owner == caller.owner:
        raise Invalid("owner", "is you: this would lock you out")
    if owner == ADMIN.owner:
        cause = "holds the first admin key, which cannot be revoked. Replace that key instead"
        raise Invalid("owner", cause)
    if workspaces.exists(context, owner):
        raise Invalid("owner", "is a workspace, not a person. Remove its members or revoke its keys instead")

    def commit() -> None:
        _set_status(context, caller, owner, offboarded=True)
        members.remove_everywhere(context, caller, owner)

    return revocation.take_away(context, caller, _loss_of(owner), commit, keep, dry_run=dry_run)


def readmit(context: Context, caller: Caller, owner: str) -> None:
    """Let an offboarded owner back in, with none of its old API keys or memberships."""
    _require_present_admin(context, caller, "readmit an owner")
    if tokens.is_offboarded(context, owner):
        # What had not yet replicated at the offboarding must not come back to life.
        refused = replace(_loss_of(owner), made=lambda key, maker: not maker.from_audit_log)
        revocation.sweep(context, caller, refused)
        members.remove_everywhere(context, caller, owner)
    _set_status(context, caller, owner, offboarded=False)


def _require_present_admin(context: Context, caller: Caller, action: str) -> None:
    """Refuse anyone but an admin. This reads past the cache, or one just offboarded could let itself back in."""
    rights.require_admin(caller, action)
    credentials.present(context, caller)


def _set_status(context: Context, caller: Caller, owner: str, *, offboarded: bool) -> None:
    """Write the status, with an event if it changes. It is written in any case, since this region's may be stale."""
    events = []
    if tokens.is_offboarded(context, owner) != offboarded:
        kind = "owner.offboarded" if offboarded else "owner.readmitted"
        before, after = {"offboarded": not offboarded}, {"offboarded": offboarded}
        events.append(record(context, caller, kind, subject=f"owner#{owner}", owner=owner, before=before, after=after))
    tokens.set_offboarded(context, owner, offboarded, *events)


def _loss_of(owner: str) -> Loss:
    return Loss(person=owner, reason=f"{owner} was offboarded.", made=lambda key, maker: True, own_keys=True)
