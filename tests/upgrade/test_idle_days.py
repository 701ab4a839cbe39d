import pytest

from hopline.clock import HOUR, sortable, to_datetime
from hopline.model import layout
from hopline.model.link import EXPIRED
from hopline.storage.schema import LINKS
from hopline.storage.store import Put
from hopline.upgrade import steps
from hopline.upgrade.expiry import former_default_expiry
from tests.support.background import Background, catalogued, count_until, update_catalogue
from tests.support.service import DESTINATION


def test_a_stored_link_with_a_fallback_is_stored_and_swept_with_its_idle_days(sqlite_service):
    service, background = sqlite_service, Background(sqlite_service)
    link = service.admin.shorten(fallback_url=DESTINATION + "over", expires_at=None)
    item = service.store.get(LINKS, layout.key_of_id(link["id"]))
    service.store.write(Put(LINKS, item | {"format": 2, "expires_at": former_default_expiry(service.clock.now)}))
    background.take_records()

    steps.repeat(service.context("manage"))
    (record,) = background.take_records()
    assert "expires_at" not in record["dynamodb"]["NewImage"]
    service.clock.advance(1827 * 86_400)
    count_until(service, service.clock.now)
    service.sweep()
    assert service.location(link["alias"]) == DESTINATION + "over"


@pytest.mark.parametrize("was_marked", [True, False], ids=["expired before the upgrade", "expires after it"])
def test_the_catalogue_does_not_take_the_former_default_for_an_expiry(sqlite_service, was_marked):
    service, background = sqlite_service, Background(sqlite_service)
    link = service.admin.shorten(expires_at=to_datetime(former_default_expiry(service.clock.now)).isoformat())
    background.run()
    update_catalogue(service)
    item = service.store.get(LINKS, layout.key_of_id(link["id"]))
    expiry = item["expires_at"]
    marked = {"expired_at": expiry, "version": 2, "due": EXPIRED + sortable(expiry)} if was_marked else {}
    service.store.write(Put(LINKS, item | {"format": 2} | marked))
    background.take_records()
    assert catalogued(service)[link["id"]]["expires_at"] == expiry

    if not was_marked:
        service.sweep()  # the steps are done by the time of the expiry
    service.clock.now = expiry + HOUR
    service.sweep()
    background.run()
    service.run_scheduled("catalogue_upkeep")
    service.clock.advance(3600)
    assert catalogued(service)[link["id"]]["expires_at"] is None
    assert service.admin.aliases(state="active") == [link["alias"]]
    assert service.admin.aliases(state="expired") == []
