from dataclasses import replace

import pytest

from hopline.server.proxies import Proxies
from hopline.settings import Settings


@pytest.mark.parametrize("listed", ["10.0.0.0/8", "::ffff:10.0.0.0/104", "::ffff:10.0.0.1"])
@pytest.mark.parametrize("peer", ["10.0.0.1", "::ffff:10.0.0.1", "::FFFF:a00:1"])
def test_a_proxy_is_trusted_in_either_notation(sqlite_service, listed, peer):
    settings = Settings.from_environment({"HOPLINE_TRUSTED_PROXIES": listed})
    proxies = Proxies(replace(sqlite_service.context("redirect"), settings=settings))
    headers = {"x-forwarded-for": f"198.51.100.1, 203.0.113.9, {peer}"}
    assert proxies.address({"client": (peer, 1)}, headers) == "203.0.113.9"
