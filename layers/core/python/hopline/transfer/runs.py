"""What the user asks of one run of an import, beyond how its file is read."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from hopline.errors import ToolError
from hopline.transfer import identity
from hopline.transfer.defaults import RowDefaults
from hopline.transfer.drafts import Draft

MAX_CAMPAIGN = 64
_LONGEST_LEEWAY = timedelta(days=1)


@dataclass(frozen=True)
class Run:
    """Holds the values for all rows, and says how rows meet the links that are already there."""

    defaults: RowDefaults = field(default_factory=RowDefaults)
    campaign: str | None = None
    """Keeps these rows apart from equal ones of other runs."""
    update: bool = False
    """Whether a link that differs from its row is changed."""
    lifetime: timedelta | None = None
    """The span from now by which the default expiry was given, if it was."""
    never_expires: bool = False
    """Whether the default expiry was given as "never", which differs from not giving one."""

    def __post_init__(self) -> None:
        if self.campaign is not None and not _is_campaign_name(self.campaign):
            raise ToolError(
                f"--campaign takes a name of 1 to {MAX_CAMPAIGN} characters, such as 2030-02, "
                "with no colon and no white space around it."
            )

    def apply_to(self, draft: Draft) -> Draft:
        """Give a draft what the run adds to its row."""
        if self.never_expires:
            draft.request.setdefault("expires_at", None)
            draft.stated |= {"expires_at"}
        if self.campaign is None or draft.is_export:
            return draft
        if draft.fingerprint:
            draft.fingerprint = identity.in_campaign(self.campaign, draft.fingerprint)
        if "external_id" in draft.request:
            draft.request["external_id"] = identity.in_campaign(self.campaign, draft.request["external_id"])
        return draft

    def leeway(self, expiry: datetime | None) -> timedelta:
        """Return by how much a link may end before this expiry, and still be what its row asks for.

        A span such as `30d` ends a little later each time the command runs, and a second run must find its links.
        """
        if self.lifetime is None or expiry != self.defaults.expires_at:
            return timedelta()
        return min(self.lifetime / 10, _LONGEST_LEEWAY)


def _is_campaign_name(name: str) -> bool:
    if not 1 <= len(name) <= MAX_CAMPAIGN:
        return False
    return name.isprintable() and name == name.strip() and ":" not in name
