import json

import pytest

from hopline import edge
from hopline.settings import SettingError, Settings
from tests.support.background import Background
from tests.support.cloudfront import CloudFront
from tests.support.service import DESTINATION, refusal

OTHER = {edge.HOST: "b.example"}
DOMAINS = {
    "B.example": {"root_url": "https://example.org/", "assetlinks": [{"relation": []}]},
    "c.example": {"not_found_url": "https://example.org/missing"},
}
SETTINGS = Settings.from_environment({"HOPLINE_BASE_URL": "https://sho.rt", "HOPLINE_DOMAINS": json.dumps(DOMAINS)})
OPTIONS = {"base_url": SETTINGS.base_url, "domains": SETTINGS.domains}


def test_each_domain_has_its_own_names_cache_entries_and_clicks(service):
    cdn = CloudFront(service)
    background = Background(service, {"clear_edge": cdn.invalidate}, **OPTIONS)
    first = service.admin.shorten(DESTINATION + "a", alias="Sale", domain="sho.rt")
    second = service.admin.shorten(DESTINATION + "b", alias="sale", domain="B.EXAMPLE")
    assert [(link["domain"], link["short_url"]) for link in (first, second)] == [
        (None, "https://sho.rt/Sale"),
        ("b.example", "https://b.example/sale"),
    ]
    service.clock.advance(60)
    assert [cdn.get("/SALE", host)[1][-1] for host in ({}, OTHER, OTHER, {edge.HOST: "d1.cloudfront.net"})] == list(
        "abba"
    )
    for link in first, second:
        assert service.admin.get("/v1/resolve", params={"short_url": link["short_url"]}).json()["id"] == link["id"]
    service.admin.act(second, "disable")
    service.clock.advance(edge.MEMORY_SECONDS)
    background.run()
    assert [cdn.get("/SALE", host)[0] for host in ({}, OTHER)] == [302, 404]
    cdn.deliver_log()
    assert [(r["clicks"], r["refused"]) for r in map(service.admin.report, (first, second))] == [(3, 0), (2, 1)]


def test_each_domain_has_its_own_root_not_found_address_and_app_links(service):
    service.configure(**OPTIONS, apple_app_site_association={"applinks": {}})
    visit = service.visitor.get
    assert [visit("/", headers=host).headers["location"] for host in ({}, OTHER)] == ["/app/", "https://example.org/"]
    assert visit("/.well-known/assetlinks.json", headers=OTHER).json() == [{"relation": []}]
    assert visit("/.well-known/apple-app-site-association").json() == {"applinks": {}}
    assert visit("/.well-known/assetlinks.json", headers={edge.HOST: "c.example"}).status_code == 404
    link, cdn = service.admin.shorten(alias="gone", domain="c.example", disabled_by="admin"), CloudFront(service)
    assert {cdn.get(path, {edge.HOST: "c.example"}) for path in ("/gone", "/none")} == {
        (302, "https://example.org/missing")
    }
    cdn.deliver_log()
    assert (service.admin.report(link)["clicks"], service.admin.report(link)["refused"]) == (0, 1)


def test_an_unknown_domain_and_a_loop_through_another_are_refused(service):
    service.configure(**OPTIONS)
    assert service.admin.get("/v1/me").json()["domains"] == ["b.example", "c.example"]
    assert refusal(service.admin.attempt(domain="bit.ly")) == (422, "invalid", "domain")
    assert refusal(service.admin.attempt(destination="https://b.example/x")) == (422, "invalid", "destination")


def test_a_freed_name_returns_to_its_own_domain(service):
    background = Background(service, reuse_names=True, **OPTIONS)
    link = service.admin.remove(service.admin.shorten(domain="b.example", owner="ana")).json()
    for days in 31, 366:
        background.pass_days(days)
    assert service.admin.shorten()["alias"] != link["alias"]
    assert service.admin.shorten(domain="b.example")["short_url"] == link["short_url"]


@pytest.mark.parametrize(
    "text", ["sho.rt", "https://b.example", '{"b.example": {"root": "x"}}', '{"b.example": 1}', "{"]
)
def test_bad_domains_are_named(text):
    with pytest.raises(SettingError, match=r"^HOPLINE_DOMAINS"):
        Settings.from_environment({"HOPLINE_BASE_URL": "https://sho.rt", "HOPLINE_DOMAINS": text})
