from playwright.sync_api import expect

from tests.console.driver import page_of


def test_a_links_idle_days_are_shown_changed_and_given_up(open_console, member):
    link = member.shorten()
    console = open_console(member.key, page_of(link))
    expect(console.region("Details")).to_contain_text("Expires after 1,826 days")

    def save(expires, fields):
        console.press("Edit")
        console.field("Expires").select_option(expires)
        console.fill(fields)
        console.submit("Save")
        saved = member.read(link)
        return saved["expires_at"], saved["idle_days"]

    assert save("After days without a visit", {"Days without a visit": "90"}) == (None, 90)
    assert save("On a date", {"Expiry date": "2099-07-01T12:00"}) == ("2099-07-01T10:00:00Z", None)
    assert save("After days without a visit", {"Days without a visit": "7"}) == (None, 7)
    expect(console.region("Details")).to_contain_text("Expires after 7 days")
    assert save("Never", {}) == (None, None)
