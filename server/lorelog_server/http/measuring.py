"""Counts and times every request, by the route's pattern and never by what the caller sent."""

import time
from http import HTTPMethod

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from lorelog_sinks.metrics.api import REQUEST_SECONDS, REQUESTS


def measured(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope.get("method")
                labels = method if method in HTTPMethod.__members__ else "other", scope.get("path_template") or "other"
                REQUESTS.labels(*labels, message["status"]).inc()
                REQUEST_SECONDS.labels(*labels).observe(time.perf_counter() - began)
            await send(message)

        await app(scope, receive, send_and_count)

    return serve
