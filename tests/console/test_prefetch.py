"""Chromium loads a short link ahead of a click, and the click still counts once."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.server import eventually

PERSON = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.pages.get(self.path, "<h1>Arrived</h1>").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def website():
    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as site:
        site.pages, site.url = {}, f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


@pytest.mark.parametrize("fields", [{}, {"max_clicks": 100}], ids=["plain", "limited"])
@pytest.mark.parametrize("action", ["prefetch", "prerender"])
def test_a_click_after_a_speculative_load_counts_once(browser, server, website, action, fields):
    link = server.admin.shorten(f"{website.url}/destination", **fields)
    rules = json.dumps({action: [{"urls": [link["short_url"]]}]})
    website.pages["/"] = f'<script type="speculationrules">{rules}</script><a href="{link["short_url"]}">Go</a>'

    with closing(browser.new_context(user_agent=PERSON)) as context:
        page = context.new_page()
        ended = []
        devtools = context.new_cdp_session(page)
        devtools.on("Preload.prefetchStatusUpdated", lambda update: ended.append(update))
        devtools.send("Preload.enable")
        page.goto(website.url)
        eventually(lambda: page.wait_for_timeout(20) or any(each["status"] in ("Ready", "Failure") for each in ended))
        assert ended[-1]["prefetchStatus"] == "PrefetchFailedNon2XX"
        assert not server.admin.read(link)["clicks_used"]
        page.click("a")
        page.wait_for_url(link["destination"])

    eventually(lambda: server.admin.read(link)["clicks"])
    counted = server.admin.read(link)
    assert (counted["clicks"], counted["clicks_used"]) == (1, 1 if fields else None)
