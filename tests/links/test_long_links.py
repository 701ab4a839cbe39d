"""Long rules are stored by the changes that set them, and by no others."""

import json

from hopline.events import of_links
from hopline.events.records import Event
from hopline.model import layout
from hopline.model.link import Link
from hopline.storage.schema import EVENTS, LINKS
from tests.support.background import Background
from tests.support.receiver import Deliveries, Receiver
from tests.support.service import DESTINATION


def rules(letter):
    return [{"country": ["FR"], "destination": DESTINATION + letter * 7000}]


def copies(items, letter):
    return json.dumps(list(items)).count(letter * 7000)


def test_changes_that_leave_long_rules_alone_do_not_copy_them(sqlite_service):
    service, store = sqlite_service, sqlite_service.store
    link = service.admin.shorten(rules=rules("x"))
    store.discard_changes(store.stream_position())

    assert service.admin.edit(link, title="New").is_success
    assert service.admin.act(link, "disable").is_success
    assert service.admin.remove(link).is_success

    assert copies(store.scan(EVENTS), "x") == copies(store.scan(LINKS), "x") == 1
    assert [new["version"] for _, _, new in store.changes(10)] == [2, 3, 4]
    assert copies(store.changes(10), "x") == 0

    assert service.admin.act(link, "restore").is_success
    assert service.admin.edit(link, rules=rules("y")).is_success
    assert (copies(store.changes(10), "x"), copies(store.changes(10), "y")) == (1, 1)


def test_an_event_is_completed_with_the_rules_of_its_own_time(service):
    link = service.admin.shorten(rules=rules("x"))
    for change in {"title": "a"}, {"rules": rules("y")}, {"title": "b"}, {"rules": rules("z")}, {"title": "c"}:
        assert service.admin.edit(link, **change).is_success

    present = Link.from_item(service.store.get(LINKS, layout.key_of_id(link["id"])))
    events = map(Event.from_item, service.store.query(EVENTS, link["id"], limit=10))
    links = [of_links.completed(service.store, event, event.link, present) for event in events]
    assert "".join(each.rules[0]["destination"][-1] for each in links) == "xxyyzz"


def test_a_takedown_keeps_long_addresses_through_an_edit_and_a_retirement(service):
    background = Background(service)
    edited, retired = (service.admin.shorten(rules=rules("x")) for _ in range(2))

    def taken_down(link):
        entries = service.admin.get(f"/v1/links/{link['id']}/history").json()["items"]
        return next(entry["addresses"] for entry in entries if entry["action"] == "disable")

    for link in edited, retired:
        service.admin.act(link, "disable")
    addresses = [DESTINATION, rules("x")[0]["destination"]]
    assert taken_down(edited) == addresses

    assert service.admin.edit(edited, rules=[]).is_success
    service.admin.remove(retired)
    background.pass_days(31)

    assert service.admin.read(retired)["state"] == "tombstone"
    assert taken_down(edited) == taken_down(retired) == addresses


def test_a_webhook_is_told_the_long_rules_that_an_event_left_out(service):
    deliveries = Deliveries(service)
    with Receiver() as receiver:
        assert service.admin.post("/v1/webhooks", json={"url": receiver.url, "events": ["link.disabled"]}).is_success
        link = service.admin.shorten(rules=rules("x"))
        service.admin.act(link, "disable")
        service.admin.edit(link, rules=rules("y"))
        deliveries.run()
        (payload,) = receiver.messages
    assert payload["data"]["rules"] == link["rules"]
