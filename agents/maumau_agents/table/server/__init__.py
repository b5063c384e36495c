"""The browser table's server. Other sites can send requests to loopback, so it keeps them out."""

import asyncio
import errno
import json
import mimetypes
import re
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, quote

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from maumau_env._util.text import printable

from ...analysis.review import TableLinks
from ...reporting import render
from .api import TableApi

LOOPBACK = "127.0.0.1"
MAX_BODY = 8192
# An opponent's moves are answered after a whole number of beats, in seconds. How long an agent
# thinks could tell whether it had a choice.
BEAT = 0.3

# Any port, since a tunnel may change it. Another name could be one that was pointed here.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_POLICY = "Content-Security-Policy"  # A page adds its own, and both hold.
_HEADERS = [
    (_POLICY, "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]
_INLINE = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_WEB = Path(__file__).parents[2] / "web"
T = TypeVar("T")


def address_of(match_id: str) -> str:
    return f"/matches/{quote(match_id)}/"


def _make_app(api: TableApi) -> Starlette:
    async def answer(request: Request) -> Response:
        began, fields = time.monotonic(), None
        with suppress(ValueError, RecursionError):
            fields = json.loads(await _body(request))
        if not isinstance(fields, dict):
            raise HTTPException(400, "A request must be a JSON object.")
        reply = await _in_thread(api.answer, fields | request.path_params)
        if BEAT and request.path_params["what"] == "others":
            await anyio.sleep(BEAT - (time.monotonic() - began) % BEAT)
        return Response(json.dumps(reply), media_type="application/json")

    async def review(request: Request) -> Response:
        with suppress(HTTPException):  # The waiting page says what is wrong with the match.
            if result := (await _in_thread(api.open, request.path_params["id"])).review:
                page = await _in_thread(result.to_html, TableLinks(back="./", retry="retry"))
                return HTMLResponse(page, headers={_POLICY: _INLINE})
        return await _page("wait", request)

    async def retry(request: Request) -> Response:
        form = dict(parse_qsl((await _body(request)).decode("latin-1")))
        match_id = request.path_params["id"]
        with suppress(HTTPException):  # The match's own page says what is wrong with it.
            match_id = (await _in_thread(api.retry, match_id, form.get("move", "")))["id"]
        return RedirectResponse(address_of(match_id), 303)

    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.
    routes = [
        Route("/", partial(_page, "lobby")),
        Route("/matches/{id}/", partial(_page, "match")),
        Route("/matches/{id}/review", review),
        Route("/matches/{id}/retry", retry, methods=["POST"]),
        Route("/api/{what}", answer, methods=["POST"]),
        Route("/api/matches/{id}/{what}", answer, methods=["POST"]),
        *(Mount(f"/{name}", StaticFiles(directory=_WEB / name)) for name in ("felt", "table")),
    ]
    return Starlette(routes=routes)


async def _refuse_other_sites(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    if (
        not _OUR_HOST.fullmatch(host)
        or headers.get("origin") not in (None, f"http://{host}")
        or headers.get("sec-fetch-site") not in (None, "none", "same-origin")
    ):
        app = PlainTextResponse("This table answers only its own page. Type its address.", 403)
    await app(scope, receive, send)


async def _page(name: str, _: Request) -> Response:
    page = render(f"table/{name}.html", name=name)
    return HTMLResponse(page, headers={_POLICY: "default-src 'self'"})


async def _in_thread(work: Callable[..., T], *arguments: object) -> T:
    try:
        return await anyio.to_thread.run_sync(work, *arguments, abandon_on_cancel=True)
    except (ValueError, OSError, ImportError) as error:
        raise HTTPException(400, printable(str(error))) from None
    except asyncio.CancelledError:
        raise HTTPException(503, "The server is stopping.") from None


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"A request has at most {MAX_BODY} bytes.")
    return body


def listen(port: int, or_any: bool) -> socket.socket:
    if not 0 <= port < 2**16:
        raise ValueError(f"--port must be from 0 to 65535, not {port}.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        if not or_any:
            raise ValueError(f"Port {port} is in use. Choose another with --port.") from None
        return socket.create_server((LOOPBACK, 0))


def serve(api: TableApi, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        partial(_refuse_other_sites, _make_app(api)),
        interface="asgi3",
        headers=_HEADERS,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        workers=1,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    with suppress(KeyboardInterrupt), closing(api):
        uvicorn.Server(config).run([listener])
