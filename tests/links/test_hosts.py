"""A host keeps the set of names that it has served, or answers 404."""

import random

import pytest

from hopline import edge
from hopline.edge.domains import Domain
from hopline.links.domains import bind_at_start, bind_settings
from hopline.model import domains
from hopline.settings import Settings
from hopline.storage.schema import KEYS
from hopline.storage.store import Delete
from tests.support.cloudfront import CloudFront
from tests.support.service import DESTINATION, HOST, refusal

OLD, NEW, THIRD = "old.example", "new.example", "third.example"
EDGE = "d111.cloudfront.net"


def settle(service, default, *listed):
    service.configure(base_url=default and f"https://{default}", domains=dict.fromkeys(listed, Domain()))


def make(service, place, alias="sale", **fields):
    return service.admin.shorten(DESTINATION + place, alias=alias, **fields)


def places(service, *hosts, name="sale"):
    """Where the name leads on each host: the end of its destination, or the status."""
    answers = [service.visitor.get(f"/{name}", headers={edge.HOST: host}) for host in hosts]
    return [each.headers.get("location", "").removeprefix(DESTINATION) or each.status_code for each in answers]


def forget_record(service):
    service.store.write(Delete(KEYS, domains.KEY))


@pytest.fixture
def rebranded(service):
    settle(service, OLD)
    old = make(service, "old", tags=["t"])
    settle(service, NEW, OLD)
    return old, make(service, "new", tags=["t"])


def test_each_host_keeps_its_links_after_a_rebrand(service, rebranded):
    assert places(service, OLD, NEW, f"{OLD.upper()}.:443", EDGE, THIRD) == ["old", "new", "old", "old", 404]
    shown = [(link["domain"], link["short_url"]) for link in map(service.admin.read, rebranded)]
    assert shown == [(OLD, f"https://{OLD}/sale"), (None, f"https://{NEW}/sale")]
    assert refusal(service.admin.attempt(alias="sale", domain=OLD))[:2] == (409, "alias_taken")
    assert make(service, "more", "more", domain=OLD)["short_url"] == f"https://{OLD}/more"
    me = service.admin.get("/v1/me").json()
    assert (me["default_domain"], me["domains"]) == (NEW, [OLD])


def test_lookups_filters_and_the_audit_log_name_the_right_host(service, rebranded):
    old, new = rebranded
    for text, link in (f"https://{OLD}/sale", old), (f"{NEW}/sale", new), ("sale", new):
        assert service.admin.get("/v1/resolve", params={"short_url": text}).json()["id"] == link["id"]
    for host, link in (OLD, old), (NEW, new):
        assert [found["id"] for found in service.admin.links(domain=host, tag="t")] == [link["id"]]
        assert [found["id"] for found in service.admin.links(q=f"{host}/sale", tag="t")] == [link["id"]]
    logged = [service.admin.get("/v1/audit", params={"link": link["id"]}).json()["items"][0] for link in rebranded]
    assert [entry["after"]["domain"] for entry in logged] == [OLD, None]


def test_visits_count_for_the_link_of_their_host(service, rebranded):
    old, new = rebranded
    service.clock.reach(service.admin.act(old, "disable").json()["effective_at"])
    cdn = CloudFront(service)
    assert [cdn.get("/sale", {edge.HOST: host})[0] for host in (OLD, NEW, NEW, THIRD)] == [404, 302, 302, 404]
    cdn.deliver_log()
    assert [(r["clicks"], r["refused"]) for r in map(service.admin.report, (old, new))] == [(0, 1), (2, 0)]
    report = service.admin.get("/v1/analytics", params={"tag": "t", "domain": NEW}).json()
    assert (report["clicks"], report["by"]["domain"]) == (2, {NEW: 2})


def test_a_former_default_domain_goes_on_serving_without_being_listed(service):
    settle(service, OLD)
    link = make(service, "old")
    settle(service, NEW)
    assert places(service, OLD, NEW) == ["old", 404]
    assert service.admin.read(link)["short_url"] == f"https://{OLD}/sale"


def test_a_host_off_the_list_answers_404_until_it_is_put_back(service, rebranded):
    settle(service, NEW)
    assert places(service, OLD, NEW) == [404, "new"]
    assert places(service, OLD, name="") == [404]
    assert refusal(service.admin.attempt(domain=OLD)) == (422, "invalid", "domain")
    assert [link["short_url"] for link in service.admin.links(domain=OLD, tag="t")] == [f"https://{OLD}/sale"]
    settle(service, NEW, OLD)
    assert places(service, OLD, NEW) == ["old", "new"]


def test_two_hosts_swap_roles_and_keep_their_links(service):
    settle(service, OLD, NEW)
    links = [make(service, "old"), make(service, "new", domain=NEW)]
    settle(service, NEW, OLD)
    assert places(service, OLD, NEW) == ["old", "new"]
    assert [service.admin.read(link)["domain"] for link in links] == [OLD, None]


@pytest.mark.parametrize("before", [None, "127.0.0.1:8080", "localhost", "[::1]", EDGE])
def test_links_follow_to_the_first_domain_of_ones_own(service, before):
    settle(service, before)
    link = make(service, "old")
    settle(service, NEW, THIRD)
    assert places(service, NEW, before or HOST, THIRD) == ["old", "old", 404]
    assert service.admin.read(link)["short_url"] == f"https://{NEW}/sale"


def test_a_host_that_served_without_a_base_url_keeps_its_links_when_listed(service):
    link = make(service, "old")
    settle(service, NEW, HOST)
    assert places(service, HOST, NEW) == ["old", 404]
    assert service.admin.read(link)["short_url"] == f"https://{HOST}/sale"


def test_the_sweeper_binds_data_without_a_record(service):
    settle(service, OLD)
    make(service, "old")
    forget_record(service)
    settle(service, OLD)
    service.sweep()
    settle(service, NEW, OLD)
    assert places(service, OLD, NEW) == ["old", 404]


@pytest.mark.parametrize("bind", [bind_at_start, bind_settings])
def test_a_swap_in_the_step_of_an_upgrade_is_told_from_the_links(service, bind):
    settle(service, OLD, NEW, THIRD)
    make(service, "old"), make(service, "new", domain=NEW), make(service, "third", domain=THIRD)
    forget_record(service)
    settle(service, NEW, OLD)
    bind(service.context("sweeper"))
    assert places(service, OLD, NEW, THIRD) == ["old", "new", 404]


def test_a_host_that_may_have_been_the_default_gives_no_earlier_name_away(service):
    settle(service, OLD)
    make(service, "old")
    forget_record(service)
    settle(service, NEW, OLD)
    assert refusal(service.admin.attempt(alias="SALE", domain=OLD))[:2] == (409, "alias_taken")
    service.clock.advance(1)
    make(service, "new", "later"), make(service, "old", "later", domain=OLD)
    assert places(service, OLD, NEW, name="later") == ["old", "new"]


def test_functions_with_earlier_settings_run_beside_the_new_ones(service):
    settle(service, OLD)
    make(service, "old")
    earlier = service.settings, service._handlers, service._contexts
    assert places(service, OLD) == ["old"]
    settle(service, NEW, OLD)
    make(service, "new")
    record = service.store.get(KEYS, domains.KEY)
    service.settings, service._handlers, service._contexts = earlier
    assert places(service, OLD, NEW) == ["old", 404]
    service.clock.advance(60)
    assert make(service, "late", "late")["short_url"] == f"https://{OLD}/late"
    assert places(service, OLD, NEW) == ["old", "new"]
    assert service.store.get(KEYS, domains.KEY) == record


def test_a_repeated_visit_reads_nothing(service, rebranded):
    places(service, OLD, NEW, THIRD)
    calls = []
    service.around = lambda name, call: calls.append(name) or call()
    assert (places(service, OLD, NEW, THIRD), calls) == (["old", "new", 404], [])


def test_no_order_of_settings_gives_a_host_another_set():
    chance = random.Random(21)
    names = [OLD, NEW, THIRD, "fourth.example"]
    for _ in range(200):
        stored, seen = domains.Bindings(), {}
        for _ in range(8):
            default, *listed = chance.sample(names, chance.randint(1, 4))
            settings = Settings(base_url=f"https://{default}", domains=dict.fromkeys(listed, Domain()))
            hosts = domains.Hosts(settings, stored)
            stored = hosts.bindings
            served = {host: hosts.set_of(host) for host in names if hosts.set_of(host) is not None}
            assert {default, *listed} <= served.keys()
            assert all(seen.setdefault(host, found) == found for host, found in served.items())
            assert len(set(seen.values())) == len(seen)
