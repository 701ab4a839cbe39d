"""Stands in for CloudFront and API Gateway: turns an ASGI request into a function's event, and its reply back."""

import asyncio
import base64
import json
from collections.abc import Awaitable, Callable
from typing import Any

from hopline import edge
from hopline.api import cors
from hopline.api.health import PATH as HEALTH_PATH
from hopline.clock import system_clock
from hopline.context import Context
from hopline.edge import click_data
from hopline.edge.gateway import Event, Reply, method_of
from hopline.model import names
from hopline.redirects.visits import Visits, WouldWait
from hopline.server import health
from hopline.server.admission import Admission, Receive
from hopline.server.click_feed import ClickFeed
from hopline.server.metrics import Metrics
from hopline.server.proxies import Proxies, Scope

Send = Callable[[dict[str, Any]], Awaitable[None]]

_LOGGED_LENGTH = 600
_LONG_LOCATION = 2000
_QR_QUERY = edge.QR_QUERY.encode()
_NOT_PASSED_ON = (edge.INTERNAL_PREFIX, "cache-control")


class Application:
    def __init__(
        self,
        context: Context,
        redirect: Visits,
        api: Admission,
        clicks: ClickFeed,
        machine: health.MachineHealth,
        metrics: Metrics,
    ) -> None:
        settings = context.settings
        self._settings = settings
        self._redirect = redirect
        self._remote = bool(settings.dynamodb_endpoint or settings.cache_url)
        self._api = api
        self._clicks = clicks
        self._machine = machine
        self._metrics = metrics
        self._proxies = Proxies(context)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        event = self._event(scope)
        method = scope["method"]
        function = edge.function_for(method, scope["path"])
        if function != "redirect":
            self._proxies.warn_of_faults(scope, event["headers"])
            with self._metrics.api_seconds.time():
                answer = await self._call_api(function, event, receive)
            self._metrics.api_requests[answer["statusCode"]] += 1
        elif scope["path"] == health.PROBE_PATH:  # a balancer's probe forwards nothing, so it shows no proxy's fault
            answer = await self._probe(scope, event, receive)
        else:
            self._proxies.warn_of_faults(scope, event["headers"])
            if b"%" in scope["raw_path"]:
                event["rawPath"] = _visited_path(scope)
            try:
                if self._remote:
                    raise WouldWait
                # A read of SQLite waits for no writer, and takes less time than a change of thread.
                answer = self._redirect(event, may_wait=False)
            except WouldWait:
                answer = await asyncio.to_thread(self._redirect, event)
            self._metrics.visits[answer["statusCode"]] += 1
            if method == "GET" and answer["statusCode"] != 200:
                self._log(scope, event, answer)

        body = base64.b64decode(answer["body"]) if "isBase64Encoded" in answer else answer["body"].encode()
        # Only the API's answers say for themselves how long a browser may keep them. A redirect's is for the CDN.
        caching = "no-store" if function == "redirect" else answer["headers"].get("cache-control", "no-store")
        headers = [(b"cache-control", caching.encode())]
        for name, text in answer["headers"].items():
            if not name.startswith(_NOT_PASSED_ON):
                headers.append((name.encode(), text.encode()))
        if method == "HEAD":
            headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": answer["statusCode"], "headers": headers})
        await send({"type": "http.response.body", "body": b"" if method == "HEAD" else body})

    async def _probe(self, scope: Scope, event: Event, receive: Receive) -> Reply:
        """Say whether redirects work. They need neither child process."""
        request = None
        if event["rawQueryString"] == "request" and "authorization" in event["headers"]:
            # The API checks the key, so that a bad one is logged and counted against its address.
            identity = await self._api.answer("manage", event | {"rawPath": "/v1/me", "rawQueryString": ""}, receive)
            if identity["statusCode"] != 200:
                return identity
            if json.loads(identity["body"])["role"] == "admin":
                request = self._proxies.describe(scope, event)
        if self._remote:
            of_redirects = await asyncio.to_thread(self._redirect, event)
        else:
            of_redirects = self._redirect(event)
        return health.with_request(of_redirects, request) if request else of_redirects

    async def _call_api(self, function: str, event: Event, receive: Receive) -> Reply:
        """Return the API's answer, or the server's own refusal, in a form that a listed origin's page may read."""
        origins = self._settings.cors_origins
        if cors.is_preflight(event, origins):  # it has no key, so it would wait in the visitors' lane
            answer = cors.preflight_reply()
        elif event["rawPath"] == HEALTH_PATH and method_of(event) in ("GET", "HEAD"):
            answer = await self._machine.answer(event, receive, self._api)
        else:
            answer = await self._api.answer(function, event, receive)
        answer["headers"] |= cors.headers_for(event, origins)
        return answer

    def _log(self, scope: Scope, event: Event, answer: Reply) -> None:
        """Hand a visit to the click feed, in the order of `click_feed.Request`'s fields."""
        headers = event["headers"]
        logged = answer["headers"]
        location = logged.get("location", "")
        if len(location) > _LONG_LOCATION:  # a full buffer of these would take too much memory
            location = click_data.shortened(location)
        self._clicks.add(
            system_clock(),
            answer["statusCode"],
            headers.get("host", "")[:_LOGGED_LENGTH],
            event["rawPath"][:_LOGGED_LENGTH],
            click_data.outcome(logged) if edge.LINK_ID in logged else "",
            headers.get("user-agent", "")[:_LOGGED_LENGTH],
            headers.get("referer", "")[:_LOGGED_LENGTH],
            headers[edge.COUNTRY],
            event["requestContext"]["http"]["sourceIp"][:_LOGGED_LENGTH],
            scope["query_string"] == _QR_QUERY,
            logged.get(edge.ARRIVAL, ""),
            location,
        )

    def _event(self, scope: Scope) -> Event:
        headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("utf-8", "replace")
            if not name.startswith(edge.INTERNAL_PREFIX):
                headers[name] = f"{headers[name]},{value}" if name in headers else value
        headers[edge.COUNTRY] = self._proxies.country(scope, headers)
        address = self._proxies.address(scope, headers)
        return {
            "rawPath": scope["path"],
            "rawQueryString": scope["query_string"].decode("utf-8", "replace"),
            "headers": headers,
            "requestContext": {"http": {"method": scope["method"], "sourceIp": address}},
        }


def _visited_path(scope: Scope) -> str:
    """Return the decoded path. As on CloudFront, an encoded slash is no slash of a name, so it stays encoded."""
    decoded: str = scope["path"]
    encoded: str = scope["raw_path"].decode("latin-1")
    if "%2f" in encoded.lower() and "/" in names.without_ending(decoded[1:]):
        return encoded
    return decoded
