from hopline.model import layout
from hopline.storage.schema import LINKS
from hopline.storage.store import Put
from hopline.upgrade import steps
from hopline.upgrade.expiry import former_default_expiry
from tests.support.background import Background, count_until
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
