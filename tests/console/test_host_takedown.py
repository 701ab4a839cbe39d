"""Denying a host offers its takedown."""

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_an_admin_takes_down_a_denied_hosts_links_deleted_ones_included(open_console, server, member):
    live, deleted = (member.shorten(f"https://phish.example/{page}") for page in ("live", "deleted"))
    member.remove(deleted)
    console = open_console(server.key, "#/denied-hosts")
    console.fill({"Host": "phish.example"})
    console.press("Deny host")
    console.press("Take down its links…")
    expect(console.dialog).to_contain_text("This is for 2 links")
    expect(console.dialog).to_contain_text("Deleted links are included")
    console.submit("Take down")
    expect(console.text("Done for 2 links.").first).to_be_visible()
    console.check_page()
    assert [member.read(link)["disabled_by"] for link in (live, deleted)] == ["admin", "admin"]
