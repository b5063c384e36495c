"""Keeps other sites out. Any page in the person's browser can send requests to loopback."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a tunnel may change it. Another name could be one that was pointed here.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_LIMITS = "frame-ancestors 'none'; base-uri 'none'; form-action 'self'; img-src 'self' data:"
_HEADERS = {
    "Content-Security-Policy": f"default-src 'self'; {_LIMITS}",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# For a page that carries its own script and style, and so needs to fetch nothing.
SELF_CONTAINED = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; "
    f"style-src 'unsafe-inline'; {_LIMITS}"
}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = PlainTextResponse("This table answers only its own page. Type its address.", 403)
        app = self._app if _is_ours(Headers(scope=scope)) else refusal
        await app(scope, receive, send_with_headers)


def _is_ours(headers: Headers) -> bool:
    host = headers.get("host", "").lower()
    return (
        _OUR_HOST.fullmatch(host) is not None
        and headers.get("origin") in (None, f"http://{host}")
        and headers.get("sec-fetch-site") in (None, "none", "same-origin")
    )
