"""A prefetch is refused, so that the browser asks again when the person clicks."""

import pytest

from hopline import edge
from hopline.redirects import pages


@pytest.mark.parametrize("fields", [{}, {"max_clicks": 100}, {"password": "x"}, {"alias": "other"}])
def test_a_prefetch_gets_an_uncached_error_whatever_the_link(service, fields):
    service.configure(not_found_url="https://example.com/missing")
    link = service.admin.shorten(**{"alias": "promo"} | fields)
    for header in edge.PREFETCH_HEADERS:
        answer = service.visitor.get("/promo", headers={header: "prefetch;prerender"})
        assert (answer.status_code, answer.headers["cache-control"], answer.text) == (403, "no-store", pages.NOT_AHEAD)
    assert not service.admin.read(link)["clicks_used"]
