import csv
import re
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from hopline.clock import to_moment
from tests.console.driver import PHONE, count_clicks, page_of
from tests.support.clicks import IPHONE
from tests.support.reports import get
from tests.support.server import eventually

MARKUP = "=1+1 <b>&amp;</b>"


def evening(days_ago):
    return datetime.combine(datetime.now(UTC) - timedelta(days=days_ago), time(20), UTC)


@pytest.fixture
def poster(member, server):
    """Has three scans by one person. Another link has one click, and two in the 30 days before."""
    poster = member.shorten(title="Poster", tags=["print"])
    mail = member.shorten(title="Mail")
    scan = {"at": to_moment(evening(3)), "agent": IPHONE, "path": "/x?qr", "utm": {"campaign": MARKUP}}
    click = {"country": "FR", "referrer": "https://t.co/x"}
    clicks = [(mail, click | {"at": to_moment(evening(days_ago))}) for days_ago in (10, 40, 41)]
    count_clicks(server, [(poster, scan)] * 3 + clicks)
    eventually(lambda: get(member)["clicks"] == 4)  # once the catalogue has both links
    return poster


def rows(console, title):
    return console.region(title).get_by_role("listitem")


def downloaded(console, button):
    with console.page.expect_download() as download:
        console.press(button)
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def total(console, label):
    return console.region("Clicks").get_by_role("button", name=re.compile(f"^{label} "))


def clicks_total(console):
    return total(console, "Clicks")


def test_rows_become_filters_that_the_address_and_the_downloads_keep(open_console, member, poster):
    console = open_console(member.key, "#/overview")
    expect(clicks_total(console)).to_have_text("Clicks 4 +100% from 2")
    # A record that arrives more than a week late has no visitor.
    expect(total(console, "Visitors")).to_have_text("Visitors 1 None before")
    expect(console.text("A visit is turned away while its link is not working")).to_be_visible()
    expect(rows(console, "Top links")).to_contain_text(["Poster 3 75%", "Mail 1 25%"])
    expect(rows(console, "Campaigns")).to_have_text([f"{MARKUP} 3 75%", "Not set 1 25%"])
    expect(rows(console, "Scans and clicks")).to_have_text(["QR code scan 3 75%", "Click 1 25%"])
    console.check_page()

    for title, row in ("Tags", "print"), ("Campaigns", MARKUP), ("Countries", "Germany"):
        console.region(title).get_by_role("link", name=row).click()
        expect(console.region(title).get_by_role("link", name=row)).to_have_attribute("aria-current", "true")
    console.page.reload()
    chips = console.page.get_by_role("navigation", name="Filters").get_by_role("link")
    expect(chips).to_contain_text([f"Campaign: {MARKUP}", "Country: Germany", "Tag: print", "Remove all"])
    expect(clicks_total(console)).to_have_text("Clicks 3 None before")

    figures = downloaded(console, "Figures as CSV")
    assert [row["count"] for row in figures if (row["section"], row["name"]) == ("total", "clicks")] == ["3"]
    clicks = downloaded(console, "Each click as CSV")
    assert [click["short_url"] for click in clicks] == [poster["short_url"]] * 3
    assert clicks[0]["utm_campaign"] == f"'{MARKUP}"

    chips.last.press("Enter")
    expect(console.field("Period")).to_be_focused()
    console.region("Top links").get_by_role("link", name="Mail 1").click()
    expect(rows(console, "Countries")).to_have_text(["France 1 100%"])
    console.page.go_back()
    expect(clicks_total(console)).to_contain_text("Clicks 4")


@pytest.mark.slow
def test_the_chart_follows_the_browsers_days_and_the_chosen_period(open_console, member, poster):
    options = PHONE | {"viewport": {"width": 320, "height": 700}, "color_scheme": "dark"}
    console = open_console(member.key, "#/overview?tag=print", timezone_id="Asia/Tokyo", locale="en-US", **options)
    expect(console.region("Clicks")).to_contain_text("Times are in Asia/Tokyo")
    chart = console.page.get_by_role("slider")
    morning = evening(3) + timedelta(hours=9)
    day = f"{morning:%b} {morning.day}"
    spoken = []
    for _ in range(5):
        chart.press("ArrowLeft")
        spoken.append(chart.get_attribute("aria-valuetext"))
    assert [text for text in spoken if "0 clicks" not in text] == [f"{day}: 3 clicks"]

    console.field("Period").select_option("Last 24 hours")
    expect(console.text("No clicks in this period")).to_be_visible()
    console.field("Period").select_option("Choose dates…")
    console.fill({"First day": f"{morning:%F}", "Last day": "2020-01-01"})
    console.press("Show")
    console.expect_error("Last day", "cannot come before the first")
    console.fill({"Last day": f"{morning:%F}"})
    console.submit("Show")
    total(console, "Visitors").click()
    expect(chart).to_have_attribute("aria-valuetext", f"{day}: 1 visitor")
    console.unfold("Show as a table")
    expect(console.page.get_by_role("row").last.get_by_role("cell")).to_have_text(["3", "1", "0", "0"])
    console.check_page()


@pytest.mark.slow
def test_a_slow_report_is_waited_for_and_a_failed_one_shows_no_old_figures(open_console, member, poster):
    console = open_console(member.key, "#/overview")
    expect(clicks_total(console)).to_contain_text("Clicks 4")

    console.page.route("**/v1/analytics?*", lambda route: route.fulfill(status=202, headers={"retry-after": "0.1"}))
    console.field("Period").select_option("Last 90 days")
    expect(console.text("There is a lot to add up")).to_be_visible()
    console.page.unroute_all(behavior="wait")
    expect(clicks_total(console)).to_contain_text("Clicks 6")
    expect(console.text("There is a lot to add up")).to_have_count(0)

    console.page.route("**/v1/analytics?*", lambda route: route.fulfill(status=503))
    console.press("Refresh")
    expect(console.text("This could not be loaded")).to_be_visible()
    expect(console.region("Countries")).to_have_count(0)


@pytest.mark.slow
def test_a_links_page_waits_for_its_report(open_console, member, poster, server):
    console = open_console(member.key)
    console.page.route("**/v1/analytics?*", lambda route: route.fulfill(status=202, headers={"retry-after": "0.1"}))
    console.page.goto(f"{server.url}/app/{page_of(poster)}")
    expect(console.text("There is a lot to add up")).to_be_visible()
    console.page.unroute_all(behavior="wait")
    expect(clicks_total(console)).to_contain_text("Clicks 3")

    console.region("Countries").get_by_role("link").click()
    expect(rows(console, "Scans and clicks")).to_have_text(["QR code scan 3 100%"])
    expect(console.region("Top links")).to_have_count(0)


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/St_Johns"])
def test_a_day_and_its_downloads_start_at_the_zones_midnight(open_console, member, server, zone):
    link = member.shorten()
    midnight = datetime.combine(evening(2).date(), time(), ZoneInfo(zone))
    count_clicks(server, [(link, {"at": to_moment(midnight + timedelta(minutes=after))}) for after in (-1, 1)])
    eventually(lambda: get(member)["clicks"] == 2)
    console = open_console(member.key, timezone_id=zone, locale="en-US")
    console.page.clock.set_fixed_time(midnight + timedelta(minutes=5))
    console.page.goto(f"{server.url}/app/#/overview?from={midnight:%F}&to={midnight:%F}")
    expect(console.page.get_by_role("slider")).to_have_attribute("aria-valuemax", "0")
    expect(clicks_total(console)).to_have_text("Clicks 1")

    figures = downloaded(console, "Figures as CSV")
    assert [row["name"] for row in figures if row["section"] == "series"] == [midnight.isoformat()]
    (click,) = downloaded(console, "Each click as CSV")
    assert click["at"] == (midnight + timedelta(minutes=1)).isoformat(timespec="milliseconds")
    assert click["tz"] == console.page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone")
    assert ",".join(click) == (
        "at,short_url,external_id,country,device,browser,os,referrer,source,variant,"
        "utm_source,utm_medium,utm_campaign,tz"
    )


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kolkata"])
def test_an_unfinished_period_is_compared_with_an_equal_time(open_console, member, server, zone):
    """Every day has clicks at 02:10, 06:40 and 20:00. It is 06:45, and only today has two at 02:10."""
    link = member.shorten()
    today = evening(2).date()
    now = datetime.combine(today, time(6, 45), ZoneInfo(zone))
    times = [datetime.combine(today, at, now.tzinfo) for at in (time(2, 10), time(6, 40), time(20))]
    visits = [at - timedelta(days=days) for days in range(14) for at in times] + times[:1]
    count_clicks(server, [(link, {"at": to_moment(at)}) for at in visits if at < now])
    eventually(lambda: get(member)["clicks"] == 42)
    console = open_console(member.key, timezone_id=zone, locale="en-US")
    console.page.clock.set_fixed_time(now)
    chart = console.page.get_by_role("slider")

    for query in "period=7d", f"from={today - timedelta(days=6)}&to={today + timedelta(days=20)}":
        console.page.goto(f"{server.url}/app/#/overview?{query}")
        console.page.reload()  # so that the figures are this period's
        expect(clicks_total(console)).to_have_text("Clicks 21 No change")
        expect(chart).to_have_attribute("aria-valuemax", "6")
        expect(chart).to_have_attribute("aria-valuetext", f"{today:%b} {today.day}, so far: 3 clicks")
        console.check_page()

    console.page.goto(f"{server.url}/app/#/overview?from={today}&to={today}")
    expect(clicks_total(console)).to_have_text("Clicks 3 +100% from 1 to 2")
    expect(console.text("The changes compare finished hours only")).to_be_visible()
    console.field("Period").select_option("Last 24 hours")
    expect(clicks_total(console)).to_have_text("Clicks 4 +50% from 2 to 3")

    console.field("Period").select_option("Choose dates…")
    console.fill({"First day": "2999-01-01", "Last day": "2999-01-02"})
    console.press("Show")
    console.expect_error("First day", "has not begun")


@pytest.mark.slow
def test_a_row_leads_only_to_its_own_clicks_and_a_download_names_its_filters(open_console, member, server):
    both = member.shorten(alias="two-tags", tags=["print", "spring"])
    visits = [(2, "FR"), (2, "DE"), (12, "FR")]
    count_clicks(server, [(both, {"at": to_moment(evening(days)), "country": country}) for days, country in visits])
    eventually(lambda: get(member)["clicks"] == 3)
    console = open_console(member.key, "#/overview?tag=print&country=FR&period=7d")
    expect(rows(console, "Tags")).to_have_count(2)
    expect(console.region("Tags").get_by_role("link")).to_have_text(["print 1 100%"])

    def file_name():
        with console.page.expect_download() as download:
            console.press("Figures as CSV")
        return download.value.suggested_filename

    assert file_name().startswith("report-country-fr-tag-print-2")
    console.page.get_by_role("link", name="Open the page of").click()
    expect(console.button("Copy link")).to_be_visible()
    expect(clicks_total(console)).to_contain_text("Clicks 1 ")
    expect(console.field("Period")).to_have_value("7d")
    assert "-two-tags-country-fr-2" in file_name()
